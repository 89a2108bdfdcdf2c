"""The search in which the model chooses each call, and the result, on pooled rows."""
