"""Helpers for transactions, locks and work on many rows."""
