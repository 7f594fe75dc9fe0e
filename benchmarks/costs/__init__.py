"""What every page, API route, command and table costs, on a usual study and on ten times that."""
