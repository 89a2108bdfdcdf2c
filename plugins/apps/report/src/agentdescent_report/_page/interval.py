"""Lays out the gains and their intervals on one scale, which `confidence.html` draws."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from agentdescent import TestScore


@frozen
class Bar:
    """Places are in percent of the scale, from the left."""

    name: str
    test: TestScore
    low: float
    gain: float
    high: float
    zero: float


def bars(tests: Mapping[str, TestScore]) -> list[Bar]:
    ends = [0.0, *(end for test in tests.values() for end in (*test.interval, test.gain))]
    margin = 0.18 * (max(ends) - min(ends)) or 1
    left, width = min(ends) - margin, max(ends) - min(ends) + 2 * margin

    def places(*values: float) -> list[float]:
        return [round(100 * (value - left) / width, 2) for value in values]

    return [
        Bar(name, test, *places(test.interval[0], test.gain, test.interval[1], 0))
        for name, test in tests.items()
    ]
