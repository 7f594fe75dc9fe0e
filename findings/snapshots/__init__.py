"""Keep the decisions under a name, and compare two sets of bugs."""
