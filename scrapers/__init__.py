"""Evidence, and the sources that it comes from."""
