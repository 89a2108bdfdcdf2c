"""Scores artifacts on the held-out tasks, in full or on a cheap subset."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

from agentdescent._calls.metering import call_model
from agentdescent._contracts.decisions import Counts
from agentdescent._contracts.seats import Strategy
from agentdescent._contracts.tasks import Task


class Verifier:
    """Measures artifacts for an aggregator and its policies.

    `eval_fn(artifact, tasks)` gives a mean reward. In a run, each method goes through the
    engine's cache and budget, and `strategy` is the run's.
    """

    def __init__(
        self,
        eval_fn: Callable[[Any, Sequence[Task]], float],
        held_out: Sequence[Task],
        *,
        cheap_eval_tasks: int | None = None,
        oracle_budget: int = 200,
        seed: int = 0,
        strategy: Strategy | None = None,
    ) -> None:
        self.eval_fn = eval_fn
        self.held_out = list(held_out)
        self.oracle_budget = oracle_budget
        self.strategy = strategy
        rng, size = random.Random(seed), cheap_eval_tasks or 8
        self._wide = rng.sample(self.held_out, min(2 * size, len(self.held_out)))
        self._narrow = self._wide[:size]

    def scores(self, artifact: Any) -> list[float]:
        """The reward on each held-out task, in order."""
        return [self.eval_fn(artifact, [task]) for task in self.held_out]

    def eval_counts(self, artifact: Any) -> Counts:
        """Successes and failures on the full held-out set."""
        mean, n = self.eval_fn(artifact, self.held_out), len(self.held_out)
        return mean * n, (1 - mean) * n

    def cheap_eval(self, artifact: Any) -> float:
        """A score for ranking only: the mean of two fixed subsets, one within the other."""
        return (self.eval_fn(artifact, self._wide) + self.eval_fn(artifact, self._narrow)) / 2

    def learned_eval(self, artifact: Any) -> tuple[float, float]:
        """The score on the larger subset, and its standard error."""
        score, n = self.eval_fn(artifact, self._wide), len(self._wide)
        smoothed = (score * n + 1) / (n + 2)
        return score, math.sqrt(smoothed * (1 - smoothed) / max(1, n))

    def full_eval(self, artifact: Any) -> float:
        """The full held-out score while the oracle's budget lasts, then the small subset's."""
        if self.oracle_budget <= 0:
            return self.eval_fn(artifact, self._narrow)
        self.oracle_budget -= 1
        return self.eval_fn(artifact, self.held_out)

    def ask(self, model: Callable[[str], Any], prompt: str) -> str:
        """One call to a policy's own model. A failure raises, and does not end the run."""
        return call_model(model, prompt)
