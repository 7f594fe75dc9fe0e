"""Reports on a study: agreement, tables, claims, estimates and the replication package."""
