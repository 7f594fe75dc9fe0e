"""Make a study's dataset, and serve its tables and figures."""
