"""Members, their roles, invitations and password links."""
