"""A gate that asks more of candidates far from the stable branch."""
