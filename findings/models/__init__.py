"""The database tables of claims."""

from findings.models.claims import ClaimTerms, StatedClaim

__all__ = ["ClaimTerms", "StatedClaim"]
