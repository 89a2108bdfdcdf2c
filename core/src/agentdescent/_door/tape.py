"""The order in which a search heard its results, which is all that a replay needs."""

from __future__ import annotations

from collections import deque
from typing import Any

from agentdescent._store.journal import Journal


class Diverged(BaseException):
    """The search no longer asks for what it asked for when it was journalled."""


class Tape:
    """Plays the stored entries, then records new ones until it is sealed.

    It is sealed when the search first meets a limit. What follows is an epilogue, whose results
    are cached but not taped, so that a replay with a larger budget goes on from that point.
    """

    def __init__(self, journal: Journal) -> None:
        self.sealed = False
        self.stored = deque(journal.tape)
        self._journal = journal

    def record(self, entry: list[Any]) -> None:
        if not self.sealed:
            self._journal.add(entry)

    def seal(self) -> None:
        if self.stored:
            raise Diverged
        self.sealed = True
