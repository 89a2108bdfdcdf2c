"""What holds for the `trust_region_policy` of an `AggregatorConfig`."""

from __future__ import annotations

from typing import Any

from agentdescent._abilities.policies import SupportsObserve
from agentdescent._contracts.edits import Diff
from agentdescent.testing._builders import ARTIFACT_ID
from agentdescent.testing._check import Subject, if_it_has, require

# A gate may invent a category, so the last one is unknown to the engine.
_OUTCOMES = ("committed", "below-threshold", "oversized", "oracle-rejected", "a-gates-own")
_STREAK = 200


def admits_the_smallest_diff(subject: Subject) -> None:
    """`admits` passes a diff of one key and one character."""
    require(_is_open(subject.build()), "it refused one")


@if_it_has(SupportsObserve)
def stays_open_after_any_outcome(subject: Subject, region: Any) -> None:
    """`observe` takes any category, and no streak of outcomes makes it refuse every diff."""
    for category in _OUTCOMES:
        for count in range(1, _STREAK + 1):
            region.observe(category)
            require(_is_open(region), f"it closed after hearing {category!r} {count} times")


def _is_open(region: Any) -> bool:
    return bool(region.admits(Diff("smallest", ARTIFACT_ID, {"a": "b"})))


CHECKS = (admits_the_smallest_diff, stays_open_after_any_outcome)
