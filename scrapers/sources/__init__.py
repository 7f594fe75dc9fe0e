"""The sources of evidence, in a folder each."""
