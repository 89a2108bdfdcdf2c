"""ADAS: a meta agent that searches over agent designs."""
