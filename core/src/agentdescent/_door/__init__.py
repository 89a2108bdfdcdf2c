"""The one door for paid work: cache, budget, retries, concurrency and journal."""
