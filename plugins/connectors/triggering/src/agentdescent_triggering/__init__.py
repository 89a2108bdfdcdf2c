"""Measures whether an agent chooses a skill for the right requests."""

from agentdescent import hookimpl
from agentdescent_triggering._scorer import TriggerScorer
from agentdescent_triggering._solver import TriggerSolver

__all__ = ["TriggerScorer", "TriggerSolver"]


@hookimpl
def agentdescent_solver() -> dict[str, type]:
    return {"trigger": TriggerSolver}


@hookimpl
def agentdescent_scorer() -> dict[str, type]:
    return {"trigger": TriggerScorer}
