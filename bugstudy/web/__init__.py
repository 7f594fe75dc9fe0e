"""What all pages share: middleware, downloads, the manual and health checks."""
