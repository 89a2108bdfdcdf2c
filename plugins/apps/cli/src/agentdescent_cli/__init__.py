"""The `agentdescent` command."""

from agentdescent_cli._app import main

__all__ = ["main"]
