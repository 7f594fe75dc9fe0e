"""Plan, draw, open, close and correct rounds of labelling."""
