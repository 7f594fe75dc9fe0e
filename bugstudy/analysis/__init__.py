"""Statistics, tables and figures, as plain Python with no Django."""
