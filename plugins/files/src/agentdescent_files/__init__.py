"""A strategy whose artifact is a directory."""
