"""The edits of a run, and the artifact that any set of them makes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from attrs import Factory, define
from numpy.typing import NDArray

from agentdescent import Artifact, Diff
from agentdescent_credit._text.composer import Composer
from agentdescent_credit._traced.effects import LARGE, Effect, Indices

EditSet = int
"""Bit i stands for edit i. Each task remembers several sets, so they must be small and quick."""

_BREAKING = (0.55, 0.30, 0.04, 0.06, 0.03, 0.015, 0.005)
_FIXING = (0.20, 0.20, 0.25, 0.20, 0.10, 0.04, 0.01)
_HARM_IF_GENERAL = np.where(LARGE, 0.2, 1.0)
"""An edit that fixes other tasks than its own is less often a harmful one."""
_NEGLIGIBLE_HARM = 0.003
_LENIENCY = 3


@lru_cache(256)
def members(edits: EditSet) -> Indices:
    return _bits(edits, edits.bit_length()).nonzero()[0]


def within(indices: Indices, edits: EditSet) -> NDArray[np.bool_]:
    """Whether each of some ascending indices is in a set."""
    return _bits(edits, int(indices[-1]) + 1 if len(indices) else 0)[indices]


@lru_cache(256)
def _bits(edits: EditSet, count: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(edits.to_bytes(edits.bit_length() // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)


@define(eq=False)
class Edit:
    """`own` are the tasks that it was written for and fixed; `fixed` and `broke` are others.

    `parents` are the edits whose text it rewrites. `promise` is the share of tasks that it is
    expected to fix, for want of other evidence. `dropped` is a word and a sentence.
    """

    index: int
    diff: Diff
    parents: EditSet
    own: tuple[str, ...]
    promise: float
    fixed: dict[str, None] = Factory(dict)
    broke: dict[str, None] = Factory(dict)
    dropped: tuple[str, str] | None = None
    tried: bool = True
    compound: bool = False
    """Written for several tasks. It may say several things, so a few tasks cannot speak for it."""

    @property
    def bit(self) -> EditSet:
        return 1 << self.index


class Edits:
    """Every edit that passed its trial. Those that are `live` make the working set."""

    def __init__(self, base: Artifact) -> None:
        self.all: list[Edit] = []
        self.live: EditSet = 0
        self.proven: EditSet = 0
        self.pardoned: EditSet = 0
        """Those that were dropped one by one, and then found to help together."""
        self.barred: EditSet = 0
        """Those that break a constraint, which never come back."""
        self.harm, self.help = Effect(_BREAKING), Effect(_FIXING)
        self._composer, self._build = Composer(base), lru_cache(64)(self._compose)
        self._by_key: dict[str, EditSet] = {}
        self._children: list[Edit] = []

    def among(self, edits: EditSet) -> list[Edit]:
        return list(map(self.all.__getitem__, members(edits).tolist()))

    def mask(self, edits: EditSet) -> NDArray[np.bool_]:
        """Whether each edit is in a set."""
        return _bits(edits, len(self.all))

    def touching(self, diff: Diff) -> EditSet:
        """The edits that set any of a diff's keys."""
        found = 0
        for key in diff.ops:
            found |= self._by_key.get(key, 0)
        return found

    def add(self, diff: Diff, shown: EditSet, own: tuple[str, ...], promise: float) -> Edit | None:
        """Add an edit that was written against `shown`, unless it can never be applied."""
        present, artifact = self._build(shown)
        if (index := self._composer.add(diff, artifact, present)) is None:
            return None
        parents = sum(1 << needed for needed in self._composer.needs(index))
        edit = Edit(index, diff, parents, own, promise)
        self.all.append(edit)
        self.live |= edit.bit
        self.harm.add_edit()
        self.help.add_edit()
        for key in diff.ops:
            self._by_key[key] = self._by_key.get(key, 0) | edit.bit
        if edit.parents:
            self._children.append(edit)
        return edit

    def credit(self, edit: Edit, task_id: str) -> None:
        if task_id not in edit.own:
            if not edit.fixed:
                self.harm.weigh(members(edit.bit), _HARM_IF_GENERAL)
            edit.fixed[task_id] = None
            self.proven |= edit.bit

    @property
    def are_benign(self) -> bool:
        """Whether this run's edits, as a class, have shown that they are better kept."""
        return bool(self.pardoned) or self.harm.usual_large_rate < _NEGLIGIBLE_HARM

    def is_harmful(self, edit: Edit) -> bool:
        likely = self.harm.outlook.large[edit.index] > 0.5
        return bool(likely) and len(edit.broke) > len(edit.fixed) + _LENIENCY * bool(self.pardoned)

    def risk(self, edits: EditSet) -> float:
        """The share of solved tasks that these edits are expected to break through harm."""
        return float(self.harm.outlook.large_rate @ self.mask(edits)) if edits else 0.0

    def missed(self, dropped: EditSet) -> float:
        """The share of solved tasks that are expected to need one of these after all."""
        if not dropped:
            return 0.0
        needed = self.help.outlook.large_rate * (1 - self.harm.outlook.large)
        return float(needed @ self.mask(dropped))

    def closed(self, edits: EditSet) -> EditSet:
        """A set without the edits whose parents are not in it."""
        for child in self._children:
            if child.parents & ~edits:
                edits &= ~child.bit
        return edits

    def valid(self, edits: EditSet) -> EditSet:
        """The set, or else as much of it as can stand together, oldest first."""
        built = np.packbits(self._build(edits)[0], bitorder="little")
        return int.from_bytes(built.tobytes(), "little")

    def with_revived(self, edits: EditSet, dropped: Iterable[Edit]) -> EditSet:
        """The set, and each of these that can stand beside it."""
        for edit in dropped:
            if not edit.bit & self.barred and self.valid(edits | edit.bit) == edits | edit.bit:
                edits |= edit.bit
        return edits

    def artifact(self, edits: EditSet) -> Artifact:
        return self._build(edits)[1]

    def _compose(self, edits: EditSet) -> tuple[NDArray[np.bool_], Artifact]:
        return self._composer.build(self.mask(edits), np.zeros(len(self.all)))
