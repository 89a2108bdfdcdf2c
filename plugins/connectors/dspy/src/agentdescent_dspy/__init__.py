"""Optimizes DSPy programs and GEPA adapters with any aggregator."""

from agentdescent_dspy._adapter import optimize
from agentdescent_dspy._teleprompter import AgentDescent

__all__ = ["AgentDescent", "optimize"]
