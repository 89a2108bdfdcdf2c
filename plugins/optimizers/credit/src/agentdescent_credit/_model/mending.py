"""How the edits in a set combine on a cause."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from agentdescent_credit._model.arrays import Floats, Ints, Mask, run_starts
from agentdescent_credit._model.response import LEVELS

MOST_PARTS = 4


class Mode(IntEnum):
    NOTHING_TO_MEND = 0
    OVERLAPPING = 1
    """Only the strongest of the cause's edits counts."""
    ADDITIVE = 2


# A cause's load counts its edits of each strength in the digits of one number. So the loads of
# many sets are one matrix product, and their levels one lookup.
_BASE = 32
WEIGHTS = np.array([0, *(_BASE**power for power in range(LEVELS - 1))])
_FULL = int(WEIGHTS[-1])


def _levels() -> Ints:
    counts = np.arange(_FULL + 1)[:, None] // WEIGHTS[1:] % _BASE
    strengths = np.arange(1, LEVELS)
    strongest, total = ((counts > 0) * strengths).max(1), counts @ strengths
    levels = np.concatenate([np.full(_FULL + 1, LEVELS - 1), strongest, total])
    return levels.clip(max=LEVELS - 1).astype(np.int8)


_LEVELS = _levels()


def level_of(load: Ints, mode: Ints | int) -> Ints:
    return _LEVELS.take(np.add(np.minimum(load, _FULL), mode * (_FULL + 1)))


class Mending(NamedTuple):
    """A row for each draw: each part's cause and strength, and each cause's mode.

    An edit that was written for several tasks may say several things, so it has several parts.
    """

    edit: Ints
    """Of each part, in rising order."""
    cause: Ints
    strength: Ints
    mode: Ints

    @property
    def places(self) -> Ints:
        """Each part's cause, numbered through all the draws."""
        places: Ints = self.cause + self.mode.shape[1] * np.arange(len(self.mode))[:, None]
        return places

    def matrix(self) -> Floats:
        """What each edit adds to the load of each cause, in all the draws."""
        matrix = np.zeros((self.edit.max(initial=-1) + 1, self.mode.size), np.float32)
        np.add.at(matrix, (self.edit, self.places), WEIGHTS[self.strength].astype(np.float32))
        return matrix

    def loads(self, edits: Mask) -> Ints:
        """Of each cause under this set, by draw."""
        parts = edits[self.edit]
        places, weights = self.places[:, parts].ravel(), WEIGHTS[self.strength[:, parts]].ravel()
        return np.bincount(places, weights, self.mode.size).astype(int).reshape(self.mode.shape)

    def distinct(self) -> Mending:
        """Of an edit's parts on one cause only the strongest, lest each make the other needless."""
        strength = self.strength.copy()
        for gap in range(1, MOST_PARTS):
            same = self.edit[gap:] == self.edit[:-gap]
            same = same & (self.cause[:, gap:] == self.cause[:, :-gap])
            weaker = self.strength[:, gap:] <= self.strength[:, :-gap]
            strength[:, gap:][same & weaker] = 0
            strength[:, :-gap][same & ~weaker] = 0
        return self._replace(strength=strength)

    def by_edit(self, values: Floats, join: np.ufunc = np.add) -> Floats:
        """Values for each part, on the last axis, joined for each edit."""
        joined: Floats = join.reduceat(values, run_starts(self.edit), -1)
        return joined
