"""The SQL views for R and plain SQL."""
