"""A gate that protects task suites outside the target."""
