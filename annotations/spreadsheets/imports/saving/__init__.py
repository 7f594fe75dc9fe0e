"""Store what an import's plan says."""
