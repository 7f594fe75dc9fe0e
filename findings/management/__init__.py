"""Django's folder for this app's commands."""
