"""Projects, the selection rule and the funnel."""
