"""The REST API's routes for studies, rounds, labels and predictions."""
