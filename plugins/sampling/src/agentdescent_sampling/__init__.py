"""Samplers that pick each worker's next training task."""
