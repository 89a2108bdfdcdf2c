"""Writes a result over the user's own file or directory."""
