"""How a rollout compares with others made under the same conditions."""

from __future__ import annotations

import math
from collections.abc import Hashable

from agentdescent._contracts.errors import ConfigError


class GroupAdvantage:
    """Standardises each reward against its group so far."""

    def __init__(self, min_group: int = 4, max_groups: int = 4096) -> None:
        if min_group < 1 or max_groups < 1:
            raise ConfigError("min_group and max_groups must be at least 1")
        self.min_group = min_group
        self.max_groups = max_groups
        self._groups: dict[Hashable, tuple[int, float, float]] = {}

    @staticmethod
    def key(base_version: int, cluster: str = "") -> str:
        return f"{base_version}:{cluster}"

    def observe(self, key: Hashable, reward: float) -> float | None:
        """Record a reward and return its z-score, or `None` if the group cannot tell yet."""
        n, mean, squares = self._groups.get(key, (0, 0.0, 0.0))
        n, gap = n + 1, reward - mean
        mean += gap / n
        squares += gap * (reward - mean)
        self._groups[key] = (n, mean, squares)
        if len(self._groups) > self.max_groups:
            del self._groups[next(iter(self._groups))]
        if n < self.min_group or squares / n <= 1e-12:
            return None
        return (reward - mean) / math.sqrt(squares / n)
