"""Accounts, signing in, API tokens and permissions."""
