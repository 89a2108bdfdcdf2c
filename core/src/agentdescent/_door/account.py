"""What has really been spent, and the hard limits that no request may pass."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from attrs import define

from agentdescent._contracts.errors import SearchEnded
from agentdescent._contracts.usage import Usage
from agentdescent._store.journal import Journal

Hold = tuple[int, float]
"""The tokens and cost set aside for a request in flight."""


@define
class _Role:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: bool = False
    largest: Hold | None = None


class Account:
    """Books each request before it is sent. Any thread may use it."""

    def __init__(self, journal: Journal, limits: Mapping[str, float | None]) -> None:
        self.calls, self.tokens, self.cost = 0, 0, 0.0
        self.closed: str | None = None
        self.max_calls = limits.get("max_calls")
        self.max_tokens = limits.get("max_tokens")
        self.max_cost = limits.get("max_cost")
        self.holds = bool(self.max_tokens or self.max_cost)
        self._journal = journal
        self._roles: defaultdict[str, _Role] = defaultdict(_Role)
        self._holding = 0
        self._changed = threading.Condition()
        # What a killed process held is never released: those requests may have been billed.
        for entry in journal.bill:
            self._book(entry)

    def try_send(self, role: str, at_most: Usage, calls: int = 1) -> Hold | None:
        """Book a request. `None` means that it may fit once those in flight have settled."""
        with self._changed:
            if self.closed:
                raise SearchEnded(self.closed)
            if self.max_calls is not None and self.calls + calls > self.max_calls:
                raise SearchEnded("max_calls")
            hold = self._hold_for(role, at_most) if self.holds else (0, 0.0)
            if hold is not None:
                self._holding += 1
                self._record(["sent", role, calls, *hold])
            return hold

    def send(self, role: str, at_most: Usage, calls: int) -> Hold:
        with self._changed:
            while (hold := self.try_send(role, at_most, calls)) is None:
                self._changed.wait()
            return hold

    def pause(self, seconds: float) -> None:
        """Sleep, unless the run ends meanwhile."""
        with self._changed:
            if reason := self._changed.wait_for(lambda: self.closed, seconds):
                raise SearchEnded(reason)

    def settle(self, role: str, hold: Hold | None, used: Usage | None) -> None:
        """Swap a hold for what was used. A `cost` of `None` makes the role's cost unknown."""
        with self._changed:
            self._holding -= hold is not None
            news = used is not None and (used != _UNREPORTED or not self._roles[role].unpriced)
            if news or (hold and any(hold)):
                bill = used and [used.input_tokens, used.output_tokens, used.cost]
                self._record(["used", role, bill, *(hold or (0, 0.0))])
            if self.holds:
                self._changed.notify_all()

    def close(self, reason: str | None) -> None:
        with self._changed:
            self.closed = reason
            self._changed.notify_all()

    def usage(self) -> dict[str, Usage]:
        with self._changed:
            return {
                name: Usage(
                    r.calls, r.input_tokens, r.output_tokens, None if r.unpriced else r.cost
                )
                for name, r in sorted(self._roles.items())
                if r.calls or r.largest
            }

    def _hold_for(self, role: str, at_most: Usage) -> Hold | None:
        tokens, cost = at_most.tokens, at_most.cost or 0.0
        if not at_most.output_tokens:  # no cap is sent, so allow for the largest call so far
            largest = self._roles[role].largest
            if largest is None and self._holding:
                return None
            tokens, cost = tokens + (largest or (0, 0))[0], cost + (largest or (0, 0))[1]
        if self.max_tokens and self.tokens + tokens > self.max_tokens:
            passed = "max_tokens"
        elif self.max_cost and self.cost + cost > self.max_cost + 1e-12:
            passed = "max_cost"
        else:
            return tokens, cost
        if self._holding:
            return None
        raise SearchEnded(passed)

    def _record(self, entry: list[Any]) -> None:
        self._journal.add(entry)
        self._book(entry)

    def _book(self, entry: list[Any]) -> None:
        kind, name, amount, tokens, cost = entry
        role = self._roles[name]
        if kind == "sent":
            role.calls += amount
            self.calls += amount
            self.tokens += tokens
            self.cost += cost
            return
        self.tokens -= tokens
        self.cost -= cost
        if amount:
            used, largest = Usage(0, *amount), role.largest or (0, 0.0)
            role.input_tokens += used.input_tokens
            role.output_tokens += used.output_tokens
            role.cost += used.cost or 0
            role.unpriced |= used.cost is None
            role.largest = max(largest[0], used.tokens), max(largest[1], used.cost or 0)
            self.tokens += used.tokens
            self.cost += used.cost or 0


_UNREPORTED = Usage()
