"""The labelling page, and what a rater does on it."""
