"""The synthetic practice study."""
