"""An optimizer that keeps evidence for each edit and goes to the gate rarely."""
