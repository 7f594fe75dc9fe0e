"""Store scraped items, with their links and coverage."""
