"""The commands that select, import, export and rate."""
