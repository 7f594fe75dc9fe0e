"""Django's folder for date formats."""
