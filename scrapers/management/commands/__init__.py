"""The commands that scrape, and print what was scraped."""
