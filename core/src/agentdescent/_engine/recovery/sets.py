"""Tests guessed sets of edits against the stored fingerprints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, compress
from time import monotonic
from typing import Any

from attrs import frozen

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import ops_between
from agentdescent._contracts.encoding import content_digest, digest
from agentdescent._engine.recovery.timeline import quotation

_CHARS_PER_GUESS, _EDITS_PER_GUESS = 4000, 200
"""A guess counts once more for each so many, since its time grows with them."""
_MOST_SECONDS = 60
"""For a strategy that is slow to render. The search is made once, so it need not repeat."""


class Spent(Exception):
    """The search may make no more guesses."""


@frozen
class Edit:
    ops: dict[str, Any]
    offered: int
    """The time of the first reply that held it."""
    quoted: str


class Sets:
    def __init__(self, seed: Artifact, wanted: Collection[str], guesses: int) -> None:
        self.seed = seed
        self.edits: list[Edit] = []
        self.own: defaultdict[str, int] = defaultdict(int)
        """The edits that were written for each task."""
        self.found: dict[str, int] = {}
        """The set that gives each of the wanted fingerprints."""
        self._wanted, self._left = wanted, float(guesses)
        self._deadline = monotonic() + _MOST_SECONDS
        self._numbers: dict[str, int] = {}
        self._items: list[tuple[tuple[str, Any], ...]] = []
        self._deletes = False
        self._fingerprints: dict[int, str] = {}
        self.test(0)

    def add(self, ops: dict[str, Any], time: int, tasks: Iterable[str] = ()) -> int:
        """The set of this one edit."""
        number = self._numbers.setdefault(content_digest(ops), len(self.edits))
        if number == len(self.edits):
            self.edits.append(Edit(ops, time, quotation(ops)))
            self._items.append(tuple(ops.items()))
            self._deletes |= None in ops.values()
        for task in tasks:
            self.own[task] |= 1 << number
        return 1 << number

    def of_state(self, state: dict[str, str], time: int) -> int:
        """The set that gives a stored state. What no reply explains becomes one more edit."""
        edits = sum(
            1 << number
            for number, edit in enumerate(self.edits)
            if any(state.get(key) == value for key, value in edit.ops.items())
        )
        self.spend(len(self.edits) / _EDITS_PER_GUESS)
        if rest := ops_between(self.state(edits), state):
            edits |= self.add(rest, time)
        self.test(edits)
        return edits

    def state(self, edits: int) -> dict[str, str]:
        chosen = compress(self._items, map("1".__eq__, reversed(f"{edits:b}")))
        state = dict(self.seed.state, **dict(chain.from_iterable(chosen)))
        return {k: v for k, v in state.items() if v is not None} if self._deletes else state

    def test(self, edits: int) -> str:
        """A set's fingerprint."""
        if (fingerprint := self._fingerprints.get(edits)) is not None:
            self.spend(0.1)
            return fingerprint
        self.spend(len(self.edits) / _EDITS_PER_GUESS)
        fingerprint = self._fingerprints[edits] = self.fingerprint(self.state(edits))
        if fingerprint in self._wanted:
            self.found.setdefault(fingerprint, edits)
        return fingerprint

    def fingerprint(self, state: dict[str, str]) -> str:
        """It is empty for a state that the strategy cannot render."""
        try:
            text = self.seed.strategy.render(state)
        except Exception:  # the run never had this state, so the strategy need not take it
            self.spend(1)
            return ""
        self.spend(1, text)
        return digest(text)

    def spend(self, guesses: float, text: str = "") -> None:
        self._left -= guesses + len(text) / _CHARS_PER_GUESS
        if self._left < 0 or monotonic() > self._deadline:
            raise Spent
