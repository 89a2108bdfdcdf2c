"""The order in which a search learned things, which is all that a replay needs.

A search is deterministic but for three kinds of step, so those are logged:

- `heard, key, paid, clock, failure, note`: a job ended. Its answer is in the journal;
- `decided, n, value`: the n-th question about the limits since the last step had this answer.
  Most have none, and are not logged;
- `limits, terms, spent, kept`: a process began, under these limits.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

from agentdescent._calls.status import Status
from agentdescent._store.journal import Journal


class Diverged(BaseException):
    """The search no longer asks for what it asked for when the log was written."""


class Rewound(BaseException):
    """A replayed outage would stop the run. The log now ends before it, and is played again."""


class ReplayLog:
    """Plays the stored steps, and then records new ones until it is closed."""

    def __init__(self, journal: Journal, status: Status) -> None:
        self.position = 0
        self.questions = 0
        self._journal, self._status = journal, status
        self._closed = False
        steps = journal.steps
        # Failures that nothing followed have decided nothing yet, so those jobs are tried again.
        kept = len(steps)
        while kept and (steps[kept - 1][0] == "heard" and steps[kept - 1][4]):
            kept -= 1
        if kept < len(steps):
            journal.rewind(kept)
        self._stored = deque(steps)

    @property
    def upcoming(self) -> Sequence[Any] | None:
        return self._stored[0] if self._stored else None

    @property
    def _recording(self) -> bool:
        # What a run does after a halt depends on when that came, and a replay must not repeat it.
        return not (self._closed or self._status.halted)

    def play(self) -> Sequence[Any]:
        self.position, self.questions = self.position + 1, 0
        return self._stored.popleft()

    def record(self, step: Sequence[Any]) -> None:
        self.position, self.questions = self.position + 1, 0
        if self._recording:
            self._journal.add(step)

    def mark_limit(self) -> None:
        """Note where the search first met a limit. Under other limits, it goes on from there."""
        if self._journal.first_limit is None and self._recording:
            self._journal.first_limit = self.position
            self._journal.add(("limit", self.position))

    def rewind(self, position: int, keys: Sequence[str], tasks: Sequence[str]) -> None:
        """Void the steps from `position` on, so that the next process takes them again."""
        if self._closed:
            self._journal.forget(keys, tasks)
        else:
            self._journal.rewind(position, keys, tasks)
        self.close()

    def close(self) -> None:
        self._closed = True
        self._stored.clear()
