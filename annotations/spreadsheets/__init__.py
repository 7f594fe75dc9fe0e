"""Import and export labels as files."""
