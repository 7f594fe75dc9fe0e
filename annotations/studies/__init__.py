"""Create, edit, archive and delete studies."""
