"""Whether a run may go on, and how long it has taken."""

from __future__ import annotations

import time

from agentdescent._calls.budget import Budget
from agentdescent._contracts.errors import SearchEnded


class Status:
    """A run is halted when it must stop at once: by a fault, by Ctrl-C or by `max_seconds`."""

    def __init__(self, budget: Budget, max_seconds: float | None, seconds_before: float) -> None:
        self.halted: str | None = None
        self.fault: BaseException | None = None
        self.ends_at: float | None = None
        """When `max_seconds` runs out, on the monotonic clock."""
        self._budget, self._max_seconds, self._before = budget, max_seconds, seconds_before
        self._started: float | None = None

    @property
    def failed(self) -> bool:
        """Whether it was halted by anything but its own time limit."""
        return self.halted not in (None, "max_seconds")

    @property
    def seconds(self) -> float:
        return self._before + (0 if self._started is None else time.monotonic() - self._started)

    def start_clock(self) -> None:
        """The time that a replay takes does not count."""
        self._started = time.monotonic()
        self.ends_at = self._max_seconds and self._started + self._max_seconds - self._before

    def halt(self, reason: str, fault: BaseException | None = None) -> None:
        """Start no further request. It takes no lock, so a signal handler may call it."""
        self.halted, self.fault = self.halted or reason, self.fault or fault
        self._budget.closed = self.halted

    def check(self) -> None:
        """Raise `SearchEnded` if the run has been halted or its time is up."""
        if self.ends_at and time.monotonic() >= self.ends_at:
            self.halt("max_seconds")
        if self.halted:
            raise SearchEnded(self.halted)
