from findings.models.claims import StatedClaim

__all__ = ["StatedClaim"]
