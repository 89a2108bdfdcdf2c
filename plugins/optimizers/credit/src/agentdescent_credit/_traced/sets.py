"""The traced edits, as the search for those that break a constraint sees them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from agentdescent import Artifact
from agentdescent_credit._traced.edits import EditSet, members
from agentdescent_credit._traced.lab import Lab
from agentdescent_credit._verdicts import CONSTRAINT


def set_of(edits: Sequence[int]) -> EditSet:
    return sum(1 << edit for edit in edits)


class TracedSets:
    def __init__(self, lab: Lab, supported: Callable[[], EditSet]) -> None:
        self._lab, self._edits, self._supported = lab, lab.edits, supported

    def wanted(self) -> list[int]:
        edits = self._edits.among(self._supported())
        edits.sort(key=lambda edit: len(edit.broke) - len(edit.fixed) - len(edit.own))
        return [edit.index for edit in edits]

    def needs(self, edit: int) -> Sequence[int]:
        parents: list[int] = members(self._edits.all[edit].parents).tolist()
        return parents

    def build(self, edits: Sequence[int]) -> tuple[list[int], Artifact]:
        valid = self._edits.valid(set_of(edits))
        return members(valid).tolist(), self._edits.artifact(valid)

    def bar(self, reasons: dict[int, str]) -> None:
        lab, edits = self._lab, self._edits
        barred = edits.among(set_of([*reasons]))
        for edit in barred:
            edits.barred |= edit.bit
            lab.drop(edit, CONSTRAINT, reasons[edit.index])
            edit.dropped = CONSTRAINT, reasons[edit.index]  # it may have been dropped already
        # An edit may have been dropped only because a barred one did its work.
        general, own = any(e.fixed for e in barred), {name for e in barred for name in e.own}
        spare = [
            edit
            for edit in edits.all
            if edit.dropped and edit.dropped[0] == "redundant" and (general or own & {*edit.own})
        ]
        lab.revive(edits.with_revived(edits.live, spare))
