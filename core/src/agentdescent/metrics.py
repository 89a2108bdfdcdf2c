"""The means of named metrics, with their intervals. A row holds one task's metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean

from agentdescent._contracts.results import Estimate, MetricScore
from agentdescent.stats import mean_interval, paired_interval, t_interval

__all__ = ["BUILT_IN", "compare", "summarize"]

BUILT_IN = ("cost", "tokens", "seconds", "chars")
"""The metrics that need no scorer."""


def summarize(rows: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    """Each metric's mean over the rows that have it. A scorer's metrics come first."""
    return {name: _mean(name, [row[name] for row in rows if name in row]) for name in _names(rows)}


def compare(
    before: Sequence[Mapping[str, float]], after: Sequence[Mapping[str, float]]
) -> dict[str, MetricScore]:
    """Each metric on the same tasks under two artifacts, over the tasks that have it under both."""
    scores = {}
    for name in _names(before):
        both = [(a, b) for a, b in zip(before, after, strict=True) if name in a and name in b]
        if both:
            old, new = [a[name] for a, _ in both], [b[name] for _, b in both]
            scores[name] = MetricScore(_mean(name, old), _mean(name, new), _change(name, old, new))
    return scores


def _names(rows: Sequence[Mapping[str, float]]) -> list[str]:
    found = {name for row in rows for name in row}
    return [*sorted(found.difference(BUILT_IN)), *(name for name in BUILT_IN if name in found)]


def _mean(name: str, values: Sequence[float]) -> Estimate:
    interval = mean_interval(values) if _is_yes_or_no(name, values) else _interval(name, values)
    if interval and name in BUILT_IN:
        interval[0] = max(interval[0], min(0.0, *values))
    return Estimate(fmean(values), interval, len(values))


def _change(name: str, old: Sequence[float], new: Sequence[float]) -> Estimate:
    changes = [b - a for a, b in zip(old, new, strict=True)]
    binary = _is_yes_or_no(name, [*old, *new])
    interval = paired_interval(old, new) if binary else _interval(name, changes)
    return Estimate(fmean(changes), interval, len(changes))


def _interval(name: str, values: Sequence[float]) -> list[float] | None:
    return [values[0], values[0]] if name == "chars" else t_interval(values)


def _is_yes_or_no(name: str, values: Sequence[float]) -> bool:
    """Student's interval would claim certainty for a few such values that all agree."""
    return name not in BUILT_IN and set(values) <= {0, 1}
