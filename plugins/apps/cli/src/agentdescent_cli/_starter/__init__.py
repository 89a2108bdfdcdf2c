"""From a file of examples to a first config."""
