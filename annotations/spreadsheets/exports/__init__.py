"""Write labels and predictions to files."""
