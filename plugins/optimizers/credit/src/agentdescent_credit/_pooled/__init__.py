"""The search when all rows are pooled: the model chooses each call, and the result."""
