"""Running an optimization."""

from agentdescent._contracts.results import EvolutionResult
from agentdescent._contracts.tasks import Rollout, Score, Task
from agentdescent._engine.api import evolve

__all__ = ["EvolutionResult", "Rollout", "Score", "Task", "evolve"]
