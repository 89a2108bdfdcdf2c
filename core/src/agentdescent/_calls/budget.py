"""The hard limits that no request may pass."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any

from agentdescent._contracts.errors import SearchEnded
from agentdescent._contracts.usage import Usage
from agentdescent._store.bill import Reservation
from agentdescent._store.journal import Journal

UNREPORTED = Usage()
_NOTHING: Reservation = (0, 0.0)


class Budget:
    """Books each request on the bill before it is sent. Any thread may use it."""

    def __init__(self, journal: Journal, limits: Mapping[str, float | None]) -> None:
        self.closed: str | None = None
        self.max_calls = limits.get("max_calls")
        self.max_tokens = limits.get("max_tokens")
        self.max_cost = limits.get("max_cost")
        self.reserves = bool(self.max_tokens or self.max_cost)
        self._journal, self._bill = journal, journal.bill
        self._in_flight = 0
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        # The requests that a killed process had in flight may have been billed.
        for role, reservations in self._bill.reserved.items():
            for reservation in list(reservations):
                self._record(("unknown", role, *reservation))

    @property
    def calls(self) -> int:
        return self._bill.calls

    @property
    def lost_calls(self) -> int:
        return self._bill.lost_calls

    def usage(self) -> dict[str, Usage]:
        with self._lock:
            return self._bill.usage()

    def spent(self) -> list[float]:
        """Calls, tokens and cost."""
        with self._lock:
            return [self._bill.calls, *self._bill.committed()]

    def try_book(self, role: str, at_most: Usage, calls: int = 1) -> Reservation | None:
        """Book a request. `None` means that it may fit once those in flight have ended."""
        with self._lock:
            if self.closed:
                raise SearchEnded(self.closed)
            if self.max_calls is not None and self._bill.calls + calls > self.max_calls:
                raise SearchEnded("max_calls")
            reservation = self._reservation(role, at_most) if self.reserves else _NOTHING
            if reservation is not None:
                self._in_flight += 1
                self._record(("sent", role, calls, *reservation))
            return reservation

    def book(self, role: str, at_most: Usage, calls: int) -> Reservation:
        with self._lock:
            while (reservation := self.try_book(role, at_most, calls)) is None:
                self._changed.wait()
            return reservation

    def settle(self, role: str, reservation: Reservation | None, used: Usage | None) -> None:
        """Free a reservation, and bill what was used. A `cost` of `None` is an unknown price."""
        with self._lock:
            self._in_flight -= reservation is not None
            repeats = used is UNREPORTED and self._bill.roles[role].unpriced
            if (used is not None and not repeats) or any(reservation or _NOTHING):
                amounts = used and (used.input_tokens, used.output_tokens, used.cost)
                self._record(("used", role, amounts, *(reservation or _NOTHING)))
            if self.reserves:
                self._changed.notify_all()

    def charge_unknown(self, role: str, reservation: Reservation) -> None:
        """End a call that may have been billed and did not say so, at its reservation."""
        with self._lock:
            self._in_flight -= 1
            self._record(("unknown", role, *reservation))
            self._changed.notify_all()

    def refund_unknown(self, role: str, reservation: Reservation) -> None:
        with self._lock:
            self._record(("found", role, *reservation))

    def note_lost(self, role: str, calls: int) -> None:
        with self._lock:
            self._record(("lost", role, calls))

    def pause(self, seconds: float) -> None:
        """Sleep, unless the run ends meanwhile."""
        with self._lock:
            if reason := self._changed.wait_for(lambda: self.closed, seconds):
                raise SearchEnded(reason)

    def close(self, reason: str | None) -> None:
        """Refuse every further request with this reason, or with `None`, take them again."""
        with self._lock:
            self.closed = reason
            self._changed.notify_all()

    def _reservation(self, role: str, at_most: Usage) -> Reservation | None:
        tokens, cost = at_most.tokens, at_most.cost or 0.0
        if not at_most.output_tokens:  # no cap is sent, so allow for the largest call so far
            largest = self._bill.roles[role].largest
            if largest is None and self._in_flight:
                return None
            tokens, cost = tokens + (largest or _NOTHING)[0], cost + (largest or _NOTHING)[1]
        spent_tokens, spent_cost = self._bill.committed()
        if self.max_tokens and spent_tokens + tokens > self.max_tokens:
            passed = "max_tokens"
        elif self.max_cost and spent_cost + cost > self.max_cost + 1e-12:
            passed = "max_cost"
        else:
            return tokens, cost
        if self._in_flight:
            return None
        raise SearchEnded(passed)

    def _record(self, entry: tuple[Any, ...]) -> None:
        self._journal.add(entry)
        self._bill.add(entry)
