"""The REST API's routes for results."""
