"""What makes predictions, in a folder or file each."""
