"""How much more work the budgets will cover.

It learns from the replay log alone, so a replay sees the same forecasts as the run that it repeats.
The hard limits are the `Budget`'s.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping
from functools import lru_cache
from statistics import fmean
from typing import Any

import numpy as np

_BUDGETS = ("max_calls", "max_tokens", "max_cost", "max_seconds")
# Tokens and cost grow with the artifact, so they follow recent rollouts; time is noisy.
_MEMORY = (10_000, 32, 32, 200)
_MEMORY_OF_VARYING_CALLS = 100
_CAUTION = (1.0, 1.1, 1.1, 1.25)


class Forecast:
    """With `varies`, the number of the solver's calls is unknown, and differs between tasks."""

    def __init__(self, calls_per_rollout: float, retries: int, varies: bool = False) -> None:
        self.kept = 0
        """Rollouts set aside for after the search: the test's, and the last gate's own tasks."""
        self.reserved = 0
        """Rollouts that the optimizer has set aside for its `finalize()`."""
        self.gate_is_owed = False
        """Whether the search ended with its reserve unspent, and no gate has had that yet."""
        self._released = 0
        self.timed = False
        self._declared = calls_per_rollout
        self._retries, self._varies = retries, varies
        self._recent_calls: deque[float] = deque(maxlen=_MEMORY_OF_VARYING_CALLS)
        self._spread = 0.0
        """The standard deviation of those, as a share of their mean."""
        self._limits: list[tuple[int, float]] = []
        self._spent = [0.0] * 4
        self._each = [float(calls_per_rollout), 0.0, 0.0, 0.0]
        self._samples = [0] * 4
        self._warm = False

    @property
    def calls_per_rollout(self) -> float:
        return self._each[0]

    @property
    def least_calls_per_rollout(self) -> float:
        """What a rollout takes if no attempt fails."""
        return self._each[0] if self._varies else min(self._declared, self._each[0])

    @property
    def calls(self) -> int:
        return int(self._spent[0])

    @property
    def rollouts_left(self) -> float:
        """Those that the search may still start."""
        aside = self.kept - self._released + self.with_room(self.reserved)
        if self._varies:  # `kept` was set before any rollout had been seen
            aside += self._room_for_spread(self.kept - self._released)
        return self._left()[0] - aside

    @property
    def tightest(self) -> str:
        return self._left()[1]

    def end_search(self) -> None:
        self.gate_is_owed, self.reserved = bool(self.reserved), 0

    def begin_last_gate(self, extra_rollouts: int) -> None:
        """Release what was kept for a gate's own tasks."""
        self._released = extra_rollouts

    def borrowable(self, lost_calls: int) -> float:
        """The test's rollouts that the last gate may take, in place of what failures have cost.

        A result with a shorter test is worth more than a whole test of the seed. It is twice
        what was lost, as the work that was under way meanwhile may have overdrawn the budget too.
        """
        if not self.gate_is_owed:
            return 0
        return min(self.kept - self._released, 2 * lost_calls / self.calls_per_rollout)

    def reset(self, limits: Mapping[str, Any], spent: list[float], kept: int) -> None:
        self._limits = [(i, limits[name]) for i, name in enumerate(_BUDGETS) if limits[name]]
        self._spent, self.kept, self._warm = list(spent), kept, False
        self._retries = limits.get("retries", self._retries)  # format 1 did not store them
        self.timed = bool(limits["max_seconds"])

    def ignore_limits(self) -> None:
        """Leave it to the hard limits, for work that is worth having in part."""
        self._limits = []

    def observe(self, paid: list[float], clock: float, is_rollout: bool, typical: bool) -> None:
        """Take in one job's calls, tokens and cost, and the time when it was heard.

        A job that met an outage is not `typical`, and says nothing of what the next will cost.
        """
        spent = self._spent
        for index, amount in enumerate(paid):
            spent[index] += amount
            if is_rollout and typical:
                self._average(index, amount)
        if self._varies and paid and is_rollout and typical:
            self._recent_calls.append(paid[0])
            self._each[0] = fmean(self._recent_calls)
            self._spread = float(np.std(self._recent_calls)) / self._each[0]
        if self.timed:
            # The first job of a process also waits for imports, connections and model loading.
            if self._warm and paid and typical:
                self._average(3, clock - spent[3])
            spent[3], self._warm = clock, self._warm or bool(paid)

    def _left(self) -> tuple[float, str]:
        """Rollouts that the tightest budget still covers, and that budget's name."""
        least, name = math.inf, ""
        for index, limit in self._limits:
            each = self._each[index] * _CAUTION[index]
            if each > 0 and (count := (limit - self._spent[index]) / each) < least:
                least, name = count, _BUDGETS[index]
        return least, name

    def with_room(self, rollouts: int) -> int:
        """The size to budget for a batch that must finish whole, though some attempts fail."""
        if self._varies:
            return rollouts + self._room_for_spread(rollouts)
        if not self._retries or not rollouts:
            return rollouts
        return _with_room(rollouts, self._each[0] / self._declared - 1)

    def _room_for_spread(self, rollouts: int) -> int:
        """For the chance in this batch, and for that in the mean by which it is planned."""
        variance = max(0, rollouts) + rollouts**2 / max(1, len(self._recent_calls))
        return math.ceil(2 * self._spread * math.sqrt(variance))

    def _average(self, index: int, amount: float) -> None:
        self._samples[index] += 1
        if gap := amount - self._each[index]:
            self._each[index] += gap / min(self._samples[index], _MEMORY[index])


@lru_cache(64)
def _with_room(rollouts: int, failing: float) -> int:
    return rollouts + math.ceil(rollouts / 50 + 2 * math.sqrt(rollouts * max(0.0, failing)))
