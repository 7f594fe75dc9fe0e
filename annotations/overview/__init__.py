"""A study's first page: where it stands, and what to do next."""
