"""BugStudy: the workbench for empirical bug studies."""
