"""A gate that commits whatever the strategy validates."""
