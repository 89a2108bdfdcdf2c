"""A run from start to end: its settings, its drivers and its result."""
