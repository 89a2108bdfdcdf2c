"""The search that traces each changed score to an edit. It needs no text, and can use a gate."""
