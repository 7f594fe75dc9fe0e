"""A study's claims, and their verdicts."""
