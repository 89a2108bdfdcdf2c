"""How the edits in a set combine on a cause."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from agentdescent_credit._model.arrays import Floats, Ints, Mask
from agentdescent_credit._model.response import LEVELS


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
    return np.minimum(levels, LEVELS - 1).astype(np.int8)


_LEVELS = _levels()


def level_of(load: Ints, mode: Ints | int) -> Ints:
    return _LEVELS.take(np.minimum(load, _FULL) + mode * (_FULL + 1))


class Mending(NamedTuple):
    """A row for each draw: each edit's cause and strength, and each cause's mode."""

    cause: Ints
    strength: Ints
    mode: Ints

    @property
    def places(self) -> Ints:
        """Each edit's cause, numbered through all the draws."""
        places: Ints = self.cause + self.mode.shape[1] * np.arange(len(self.mode))[:, None]
        return places

    def matrix(self) -> Floats:
        """What each edit adds to the load of each cause, in all the draws."""
        matrix = np.zeros((self.cause.shape[1], self.mode.size), np.float32)
        matrix[np.arange(len(matrix)), self.places] = WEIGHTS[self.strength]
        return matrix

    def loads(self, edits: Mask) -> Ints:
        """Of each cause under this set, by draw."""
        places, weights = self.places[:, edits].ravel(), WEIGHTS[self.strength[:, edits]].ravel()
        return np.bincount(places, weights, self.mode.size).astype(int).reshape(self.mode.shape)
