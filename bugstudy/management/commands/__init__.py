"""The commands that serve, back up and give access."""
