"""What all API routes share: tokens, errors, paging and the schema."""
