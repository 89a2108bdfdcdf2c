"""Fusion in which a model writes the union of contested values."""
