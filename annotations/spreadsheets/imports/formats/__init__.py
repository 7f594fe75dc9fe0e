"""Read the cells of each file format."""
