"""Finding plugins by entry point, and building them from names and tables."""
