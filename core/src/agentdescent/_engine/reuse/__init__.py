"""Starts a run from what an earlier one paid for, though the data or the settings differ."""
