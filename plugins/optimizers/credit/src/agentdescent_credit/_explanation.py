"""Why each edit is in the result, or is not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from agentdescent import Diff, EditEvidence
from agentdescent_credit._edits import Edit, Edits, EditSet
from agentdescent_credit._lab import Drop


def explanation(
    edits: Edits, committed: EditSet, refused: EditSet, rejected: Iterable[Drop]
) -> Iterator[EditEvidence]:
    for edit in edits.all:
        kept = bool(edit.bit & committed)
        reason = _why_kept(edit, edits.pardoned) if kept else _why_not(edit, refused)
        fixed = (*(edit.own if edit.tried else ()), *edit.fixed)
        yield from _evidence(edit.diff, kept, reason, fixed, tuple(edit.broke))
    for diff, word, why in rejected:
        yield from _evidence(diff, False, f"{word}: {why}")


def _why_kept(edit: Edit, pardoned: EditSet) -> str:
    if edit.dropped:
        return f"doubted: {edit.dropped[1]}, but no set without it has passed the gate"
    if edit.bit & pardoned:
        return "pardoned: it was dropped, but the dropped edits together fixed more than they broke"
    if edit.fixed:
        return "proven: it fixed tasks that it was not written for"
    if not edit.tried:
        return "unproven: it was not tried, as nearly all the edits before it had passed"
    return "unproven: it was seen to fix only what it was written for"


def _why_not(edit: Edit, refused: EditSet) -> str:
    if edit.dropped:
        return ": ".join(edit.dropped)
    if edit.bit & refused:
        return "refused: the gate turned down the set that held it"
    return "unchecked: the run ended before it could be checked for harm and put to the gate"


def _evidence(
    diff: Diff, kept: bool, reason: str, fixed: tuple[str, ...] = (), broke: tuple[str, ...] = ()
) -> list[EditEvidence]:
    return [EditEvidence(key, value, kept, reason, fixed, broke) for key, value in diff.ops.items()]
