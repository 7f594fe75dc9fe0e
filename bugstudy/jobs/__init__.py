"""Background jobs, with their leases and checkpoints."""
