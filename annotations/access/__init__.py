"""Who may see and do what in a study, and the log of what each member saw."""
