"""The one way to a paid call: cache, budget, retries, concurrency and replay."""
