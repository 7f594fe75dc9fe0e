"""The adjudicators' queue, and an item's page with its history."""
