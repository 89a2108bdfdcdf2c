"""Policies that pick a worker's next task."""

from typing import TYPE_CHECKING

from agentdescent._contracts.seats import TaskSampler
from agentdescent._plugins.exports import lazy_exports

__all__ = ["TaskSampler"]

if TYPE_CHECKING:
    from agentdescent_sampling import DifficultyWeighted as DifficultyWeighted
    from agentdescent_sampling import RoundRobin as RoundRobin
else:
    __getattr__ = lazy_exports(__name__)
