"""The default conflict policy: the better of two contradicting edits stays."""
