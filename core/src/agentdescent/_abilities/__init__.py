"""One protocol for each optional ability. `agentdescent.abilities` makes them public."""
