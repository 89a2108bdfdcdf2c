"""A strategy that edits an existing Markdown prompt block by block."""
