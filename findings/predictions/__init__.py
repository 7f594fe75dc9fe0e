"""Measure models against people's decisions."""
