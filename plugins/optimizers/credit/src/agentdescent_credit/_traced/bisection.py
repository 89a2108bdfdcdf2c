"""Finds which of some changes flipped a task, by a binary search that allows for noise."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from agentdescent_credit._traced.edits import EditSet, members, within
from agentdescent_credit._traced.effects import Vector

_SURE_OF_A_CHANGE, _SURE_OF_NOISE = 0.9, 0.8


class Bisection:
    """A task gave one score under `start` and another under `end`.

    The explanations are each edit in `changes`, in which the two sets differ, and then two kinds
    of noise: the task keeps its old score throughout, or it had the new one all along.
    `weights` are the chances that each change would flip a task, and `votes` runs gave the old
    score.
    """

    def __init__(
        self, start: EditSet, end: EditSet, weights: Vector, noise: float, votes: int
    ) -> None:
        self.start, self.changes, self.noise = start, members(start ^ end), noise
        self._odds = noise / (1 - noise)
        self._weights = weights
        self._belief = np.append(weights, [self._odds, self._odds ** min(votes, 3)])
        self._belief /= self._belief.sum()
        self._wrong = np.zeros(len(self._belief))
        self._runs = 0

    @property
    def chances(self) -> Vector:
        """Of each change."""
        return self._belief[:-2]

    def had_no_effect(self, before_the_flip: bool) -> Vector:
        """For each change, the chance that it lies on this side of the flip."""
        so_far: Vector = self.chances.cumsum()
        if before_the_flip:
            return float(self._belief[-2] + self.chances.sum()) - so_far
        return float(self._belief[-1]) + so_far - self.chances

    @property
    def before_the_culprit(self) -> EditSet:
        """The last set on the way from `start` under which the task kept its old score."""
        return self._after(int(self.chances.argmax()))

    @property
    def suspect(self) -> EditSet:
        """The likeliest change."""
        return 1 << int(self.changes[self.chances.argmax()]) if len(self.changes) else 0

    @property
    def culprit(self) -> int | None:
        sure = self.chances.max(initial=0) > _SURE_OF_A_CHANGE
        return int(self.changes[self.chances.argmax()]) if sure else None

    @property
    def flip_was_noise(self) -> bool:
        return bool(self._belief[-2] > 0.5)

    @property
    def start_was_noise(self) -> bool:
        return bool(self._belief[-1] > 0.5)

    @property
    def over(self) -> bool:
        tired = self._runs >= 6 + 2 * math.log2(len(self.changes) + 1)
        noise = float(self._belief[-2:].sum())
        return tired or self.culprit is not None or noise > _SURE_OF_NOISE

    @property
    def surprises(self) -> tuple[float, int]:
        """How many runs went against the explanation, of how many."""
        return float(self._belief @ self._wrong), self._runs

    def reweigh(self, weights: Vector) -> None:
        """Take in what other searches have since found."""
        self._belief[:-2] *= weights / self._weights
        self._belief /= self._belief.sum()
        self._weights = weights

    def next_set(self) -> EditSet:
        """The oldest changes, as many as make the outcome least certain."""
        flips = self._belief[-1] + np.append(0, np.cumsum(self.chances))
        return self._after(int(np.abs(flips - 0.5).argmin()))

    def observe(self, edits: EditSet, flipped: bool) -> None:
        wrong = self._predictions(edits) != flipped
        self._belief[wrong] *= self._odds
        self._belief /= self._belief.sum()
        self._wrong += wrong
        self._runs += 1

    def _after(self, count: int) -> EditSet:
        """The set that the first so many changes lead to."""
        return self.start ^ sum(1 << index for index in self.changes[:count].tolist())

    def _predictions(self, edits: EditSet) -> NDArray[np.bool_]:
        return np.append(within(self.changes, edits ^ self.start), [False, True])
