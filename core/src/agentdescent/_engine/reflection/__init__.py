"""What the run's reflector is shown, and how its replies are read."""
