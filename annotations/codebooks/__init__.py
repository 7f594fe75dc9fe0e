"""Dimensions and codes: their files, pages and changes."""
