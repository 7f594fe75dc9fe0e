"""Import a file of labels, and undo an import."""
