"""A gate that commits strict held-out improvements only."""
