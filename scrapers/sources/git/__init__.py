"""Read changes from a git history."""
