"""Optimizes DSPy programs and GEPA adapters with any aggregator."""

from importlib.util import find_spec

from agentdescent_dspy._adapter import optimize
from agentdescent_dspy._extra import naming_the_extra
from agentdescent_dspy._teleprompter import AgentDescent

__all__ = ["AgentDescent", "optimize"]

# An adapter can be optimized without DSPy, so the error waits until DSPy is wanted.
if not find_spec("dspy"):
    optimize = naming_the_extra(optimize)
    AgentDescent.compile = naming_the_extra(AgentDescent.compile)  # type: ignore[method-assign]
