"""The search when the user keeps a split: it traces flips to edits, and goes to the gate."""
