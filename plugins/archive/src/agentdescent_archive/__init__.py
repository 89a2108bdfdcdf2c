"""Selection by weighted draws from the whole archive."""
