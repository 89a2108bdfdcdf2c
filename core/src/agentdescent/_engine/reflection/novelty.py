"""Notices when a reflector has stopped giving anything new."""

from __future__ import annotations

from agentdescent._contracts.edits import Diff
from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.tasks import State

PATIENCE = 20


class Novelty:
    def __init__(self) -> None:
        self.exhausted = False
        self._seen: set[str] = set()
        self._barren = 0

    def is_new(self, proposal: str, diff: Diff, state: State) -> bool:
        """Note an edit, and say whether this is the first time that it was proposed."""
        # The key of an addition may depend on where the text now ends, so its wording counts too.
        unplaced = [[key if key in state else "", value] for key, value in diff.ops.items()]
        marks = {content_digest(diff.ops), content_digest([proposal.strip(), unplaced])}
        new = self._seen.isdisjoint(marks)
        self._seen |= marks
        return new

    def note_call(self, fruitful: bool) -> None:
        self._barren = 0 if fruitful else self._barren + 1
        self.exhausted |= self._barren >= PATIENCE
