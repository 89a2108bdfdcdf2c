"""Being written: the signatures are final, and settings.py lists the keywords."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from agentdescent._contracts.results import Evaluation, EvolutionResult, Plan
from agentdescent._contracts.tasks import Task


def evolve(tasks: Sequence[Task], reward: Callable[..., Any], **options: Any) -> EvolutionResult:
    raise NotImplementedError


def plan(tasks: Sequence[Task], reward: Callable[..., Any], **options: Any) -> Plan:
    """Takes evolve's keywords, makes every check that evolve makes before spending, and no call."""
    raise NotImplementedError


def evaluate(tasks: Sequence[Task], reward: Callable[..., Any], **options: Any) -> Evaluation:
    """Takes run/agent, strategy, initial_state, max_calls/tokens/cost/seconds, max_concurrency,
    retries, timeout, executor, on_progress."""
    raise NotImplementedError
