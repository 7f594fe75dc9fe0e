"""Work out what a file's cells mean, and make a plan from them."""
