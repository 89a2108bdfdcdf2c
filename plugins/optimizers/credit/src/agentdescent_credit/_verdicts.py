"""What is said of each edit, whichever search judged it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agentdescent import Diff, EditEvidence, MergeReport

CHANCE = 0.05
"""The most that the chance may be of calling any of a run's edits proven when none helps."""
PROVEN = "proven: it fixed more of the other tasks than chance would, among all the edits tried"
HARMFUL = "harmful: it broke more tasks than it fixed"
SUPERSEDED = "superseded: it cannot stand beside another edit, which was kept"
ORPHANED = "orphaned: what it rewrote is gone"
CONSTRAINT = "constraint"


class Verdict(NamedTuple):
    diff: Diff
    kept: bool
    reason: str
    """In the form `word: why`."""
    fixed: Sequence[str] = ()
    broke: Sequence[str] = ()
    effect: float | None = None
    interval: Sequence[float] | None = None


def evidence(verdicts: Iterable[Verdict]) -> Iterator[EditEvidence]:
    for diff, kept, reason, fixed, broke, effect, interval in verdicts:
        # A rare, large effect can pull the mean outside the middle 95%.
        bounds = None if effect is None or interval is None else sorted([effect, *interval])[::2]
        for key, value in diff.ops.items():
            yield EditEvidence(
                key, value, kept, reason, tuple(fixed), tuple(broke), effect=effect, interval=bounds
            )


def dropped(diff: Diff, reason: str) -> MergeReport:
    """The decision to leave an edit out."""
    word, _, why = reason.partition(": ")
    text = "; ".join(f"delete {key}" if value is None else value for key, value in diff.ops.items())
    summary = repr(text if len(text) <= 120 else f"{text[:117]}...")
    return MergeReport(
        diff.target, considered=1, reason=f"{why}: {summary}", category=f"edit-{word}"
    )
