"""Samplers that pick each worker's next training task."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from agentdescent import ConfigError, hookimpl

__all__ = ["DifficultyWeighted", "RoundRobin"]


class RoundRobin:
    """Takes a worker's tasks in turn."""

    def pick(self, keys: Sequence[str], round_index: int) -> str:
        _require(keys)
        return keys[round_index % len(keys)]

    def record(self, task_id: str, score: float) -> None:
        pass


class DifficultyWeighted:
    """Tries every task once, then favours those that pass about half the time.

    A score of `pass_threshold` or more is a pass. A larger `c` returns sooner to tasks seldom run.
    """

    def __init__(self, c: float = 0.2, pass_threshold: float = 0.999) -> None:
        if not 0 <= c < math.inf:
            raise ConfigError(f"c must be finite and at least 0, not {c}")
        if not 0 <= pass_threshold <= 1:
            raise ConfigError(f"pass_threshold must be from 0 to 1, not {pass_threshold}")
        self.c = c
        self.pass_threshold = pass_threshold
        self._picks = 0
        self._trials: Counter[str] = Counter()
        self._passes: Counter[str] = Counter()

    def pick(self, keys: Sequence[str], round_index: int) -> str:
        _require(keys)
        self._picks += 1
        return max(keys, key=self._priority)

    def record(self, task_id: str, score: float) -> None:
        self._trials[task_id] += 1
        self._passes[task_id] += score >= self.pass_threshold

    def _priority(self, key: str) -> float:
        if not (trials := self._trials[key]):
            return math.inf
        rate = self._passes[key] / trials
        return 4 * rate * (1 - rate) + self.c * math.sqrt(math.log(self._picks + 1) / trials)


def _require(keys: Sequence[str]) -> None:
    if not keys:
        raise ValueError("there is no task to pick from")


@hookimpl
def agentdescent_sampler() -> dict[str, type]:
    return {"round-robin": RoundRobin, "difficulty": DifficultyWeighted}
