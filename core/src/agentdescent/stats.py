"""The posterior behind the default gate, and the intervals behind every reported score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean

from attrs import define

__all__ = ["BetaPosterior", "mean_interval", "paired_interval", "t_interval"]

_Z95 = 1.959964
_T95 = (12.706, 4.303, 3.182, 2.776, 2.571)
"""Student's quantile by degrees of freedom, for those too few to approximate."""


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


def t_interval(values: Sequence[float]) -> list[float] | None:
    """Student's 95% interval for the mean of any numbers, or `None` for fewer than two."""
    if (freedom := len(values) - 1) < 1:
        return None
    mean = fmean(values)
    quantile = _T95[freedom - 1] if freedom <= len(_T95) else _Z95 + 2.37 / (freedom - 1.12)
    spread = math.hypot(*(value - mean for value in values))
    margin = quantile * spread / math.sqrt(freedom * len(values))
    return [mean - margin, mean + margin]


def _padded_interval(values: list[float], floor: float) -> list[float]:
    # The callers' made-up extremes keep a small or uniform sample from claiming certainty.
    mean = math.fsum(values) / len(values)
    margin = _Z95 * math.sqrt(math.fsum((value - mean) ** 2 for value in values)) / len(values)
    return [max(float(floor), mean - margin), min(1.0, mean + margin)]
