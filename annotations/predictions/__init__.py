"""Machine labels: their store, their comparison with people's, and second looks."""
