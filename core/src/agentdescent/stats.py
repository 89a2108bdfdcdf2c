"""The posterior behind the default gate, and the intervals behind every reported score."""

from __future__ import annotations

import math
from collections.abc import Sequence

from attrs import define

__all__ = ["BetaPosterior", "mean_interval", "paired_interval"]

_Z95 = 1.959964


@define
class BetaPosterior:
    """Beta(successes + 1, failures + 1)."""

    successes: float = 0.0
    failures: float = 0.0

    @property
    def alpha(self) -> float:
        return self.successes + 1

    @property
    def beta(self) -> float:
        return self.failures + 1

    @property
    def mean(self) -> float:
        return self.alpha / (self.alpha + self.beta)

    def observe(self, delta: float) -> None:
        """Count a change of score as evidence: in full from a quarter of the scale up."""
        weight = min(1.0, 4 * abs(delta)) + 1e-6
        if delta > 0:
            self.successes += weight
        else:
            self.failures += weight


def mean_interval(scores: Sequence[float]) -> list[float]:
    """A 95% interval for the mean of scores in [0, 1]: Agresti and Coull's, for graded scores."""
    return _padded_interval([*scores, 0, 0, 1, 1], floor=0)


def paired_interval(before: Sequence[float], after: Sequence[float]) -> list[float]:
    """A 95% interval for the mean gain on the same tasks: Bonett and Price's, for graded scores."""
    gains = [new - old for old, new in zip(before, after, strict=True)]
    return _padded_interval([*gains, -1, 1], floor=-1)


def _padded_interval(values: list[float], floor: float) -> list[float]:
    # The callers' made-up extremes keep a small or uniform sample from claiming certainty.
    mean = math.fsum(values) / len(values)
    margin = _Z95 * math.sqrt(math.fsum((value - mean) ** 2 for value in values)) / len(values)
    return [max(float(floor), mean - margin), min(1.0, mean + margin)]
