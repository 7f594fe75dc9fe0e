"""Write and restore backups."""
