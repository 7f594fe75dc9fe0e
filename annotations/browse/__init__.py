"""The list of a study's items, with its search and filters."""
