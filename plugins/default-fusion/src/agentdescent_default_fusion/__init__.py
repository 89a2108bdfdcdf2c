"""The default fusion policy: the union of edits, with an optional tournament."""
