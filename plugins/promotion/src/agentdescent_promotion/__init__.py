"""The default promotion policy, from dev to stable."""
