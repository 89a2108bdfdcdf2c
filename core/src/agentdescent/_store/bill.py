"""What a run has spent, added up from its journal.

Each entry is a list that begins with its kind and a role:

- `sent, calls, tokens, cost`: a call was booked, and this much was reserved for it;
- `used, usage, tokens, cost`: it ended, used this (or nothing), and freed that reservation;
- `unknown, tokens, cost`: it ended without saying what it used, and keeps that reservation;
- `found, tokens, cost`: a call that was unknown has reported after all;
- `lost, calls`: these calls went to an outage, or to a job that was given up.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from attrs import define

from agentdescent._contracts.usage import Usage

BILL_KINDS = frozenset({"sent", "used", "unknown", "found", "lost"})

Reservation = tuple[int, float]
"""The tokens and cost that are set aside for a call in flight."""


@define
class RoleBill:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: bool = False
    largest: Reservation | None = None
    reports: int = 0
    unknown: int = 0
    unreserved: int = 0
    """Unknown calls that had no reservation. Each is charged the mean of those that reported."""
    kept_tokens: int = 0
    kept_cost: float = 0.0

    def usage(self) -> Usage:
        scale = 1 + self.unreserved / self.reports if self.reports else 1
        cost = self.cost * scale + self.kept_cost
        blind = self.unknown and not self.reports and not self.kept_cost
        return Usage(
            self.calls,
            round(self.input_tokens * scale) + self.kept_tokens,
            round(self.output_tokens * scale),
            None if self.unpriced or blind else cost,
            estimated=bool(self.unknown and (self.reports or self.kept_tokens or self.kept_cost)),
        )


class Bill:
    def __init__(self) -> None:
        self.calls = 0
        self.lost_calls = 0
        self.roles: defaultdict[str, RoleBill] = defaultdict(RoleBill)
        self.reserved: defaultdict[str, list[Reservation]] = defaultdict(list)
        """For each role, the reservations of its calls in flight, where they are not zero."""
        self._reserved_tokens, self._reserved_cost = 0, 0.0

    def usage(self) -> dict[str, Usage]:
        roles = sorted(self.roles.items())
        return {name: role.usage() for name, role in roles if role.calls or role.largest}

    def committed(self) -> tuple[float, float]:
        """The tokens and cost that are spent, estimated or reserved."""
        tokens, cost = float(self._reserved_tokens), self._reserved_cost
        for role in self.roles.values():
            scale = 1 + role.unreserved / role.reports if role.reports else 1
            tokens += (role.input_tokens + role.output_tokens) * scale + role.kept_tokens
            cost += role.cost * scale + role.kept_cost
        return tokens, cost

    def add(self, entry: Sequence[Any]) -> None:
        kind, name = entry[0], entry[1]
        role = self.roles[name]
        if kind == "sent":
            role.calls += entry[2]
            self.calls += entry[2]
            if entry[3] or entry[4]:
                self.reserved[name].append((entry[3], entry[4]))
                self._reserved_tokens += entry[3]
                self._reserved_cost += entry[4]
        elif kind == "used":
            self._free(name, entry[3], entry[4])
            if entry[2]:
                _add_usage(role, *entry[2])
        elif kind == "lost":
            self.lost_calls += entry[2]
        else:
            tokens, cost, sign = entry[2], entry[3], 1 if kind == "unknown" else -1
            if kind == "unknown":
                self._free(name, tokens, cost)
            role.unknown += sign
            role.unreserved += sign * (not tokens and not cost)
            role.kept_tokens += sign * tokens
            role.kept_cost += sign * cost

    def _free(self, name: str, tokens: int, cost: float) -> None:
        if tokens or cost:
            self.reserved[name].remove((tokens, cost))
            self._reserved_tokens -= tokens
            self._reserved_cost -= cost


def _add_usage(role: RoleBill, input_tokens: int, output_tokens: int, cost: float | None) -> None:
    tokens, largest = input_tokens + output_tokens, role.largest or (0, 0.0)
    role.input_tokens += input_tokens
    role.output_tokens += output_tokens
    role.cost += cost or 0
    role.unpriced |= cost is None
    role.reports += bool(tokens) or cost is not None
    role.largest = max(largest[0], tokens), max(largest[1], cost or 0)
