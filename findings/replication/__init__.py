"""Write and import the replication package."""
