"""Estimates for all candidates from a random sample."""
