"""What to do after a run, from the cause of its ending."""
