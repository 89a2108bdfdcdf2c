"""What `plan` finds out about a run before it is paid for."""
