"""Policies for edits written against an older version."""
