"""Selection by upper confidence bound."""
