"""The statistical model. It knows tasks and edits by number, and makes no call."""
