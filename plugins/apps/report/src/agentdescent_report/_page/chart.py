"""Lays out the chart of score against calls, which `chart.html` draws."""

from __future__ import annotations

import math
from itertools import count, groupby

from attrs import frozen

from agentdescent import EvolutionResult

MOST_POINTS = 1000
_MOST_MARKERS = 60

Point = tuple[int, float]


@frozen
class Mark:
    """A point, and its place in percent of the plot from the top left."""

    calls: int
    score: float
    x: float
    y: float


@frozen
class Chart:
    """Places are in percent, so the plot fits any window while its text keeps its size."""

    path: str
    changes: list[Mark]
    tests: list[Mark]
    x_ticks: dict[int, float]
    y_ticks: dict[float, float]


def score_changes(result: EvolutionResult) -> list[Point]:
    """The seed's score in the search, then each change in it with the calls made by then."""
    if result.seed_reward is None or result.final_reward is None:
        return []
    rounds = [(row.calls, row.held_out_reward) for row in result.history]
    commits = [decision.calls for decision in result.decisions if decision.version is not None]
    landed = max([calls for calls, _ in rounds] + commits, default=result.calls)
    points = [(0, result.seed_reward), *rounds, (landed, result.final_reward)]
    return [next(same) for _, same in groupby(points, key=lambda point: point[1])]


def thinned(points: list[Point]) -> list[Point]:
    """At most `MOST_POINTS` of the points, evenly spread, with the first and the last."""
    kept = min(len(points), MOST_POINTS)
    return [points[index * (len(points) - 1) // max(kept - 1, 1)] for index in range(kept)]


def chart(result: EvolutionResult, points: list[Point]) -> Chart:
    end = max(result.calls, points[-1][0], 1)
    right = 1.015 * end  # a run that stops just short of its budget still gets that tick
    tests = [(0, result.test.seed), (end, result.test.final)] if result.test else []
    scores = [score for _, score in points + tests]
    margin = max(0.05, 0.12 * (max(scores) - min(scores)))
    low, high = max(0, min(scores) - margin), min(1, max(scores) + margin)

    def x(calls: int) -> float:
        return round(100 * calls / right, 2)

    def y(score: float) -> float:
        return round(100 * (high - score) / (high - low), 2)

    def marks(points: list[Point]) -> list[Mark]:
        return [Mark(calls, score, x(calls), y(score)) for calls, score in points]

    steps = "".join(f"H{x(calls)}V{y(score)}" for calls, score in points[1:])
    return Chart(
        path=f"M0 {y(points[0][1])}{steps}H{x(end)}",
        changes=marks(points) if len(points) <= _MOST_MARKERS else [],
        tests=marks(tests),
        x_ticks={calls: x(calls) for calls in _ticks(0, right, 8)},
        y_ticks={n / 100: y(n / 100) for n in _ticks(100 * low, 100 * high, 5)},
    )


def _ticks(low: float, high: float, most_gaps: int) -> range:
    """Round whole numbers from `low` to `high`."""
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if step * most_gaps >= high - low)
    return range(math.ceil(low / step) * step, math.floor(high) + 1, step)
