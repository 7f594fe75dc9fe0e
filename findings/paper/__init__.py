"""Reproduce the built-in study's published figures."""
