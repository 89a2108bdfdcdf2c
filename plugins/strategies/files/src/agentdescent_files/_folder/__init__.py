"""The `folder` strategy, which gives each edit to a file a key of its own."""
