"""Decide which process answers a request."""
