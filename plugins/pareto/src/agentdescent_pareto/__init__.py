"""Selection on the Pareto frontier of per-task scores."""
