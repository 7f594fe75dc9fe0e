"""A simulated study with a known truth: `nature` makes it, `history` works on it, `figures` judges the product."""
