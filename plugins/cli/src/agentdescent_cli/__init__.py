"""The agentdescent command."""
