"""How many tasks each edit breaks or fixes: a posterior for each, under a prior that all teach."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Indices = NDArray[np.intp]

RATES = np.array([0.0003, 0.003, 0.03, 0.08, 0.2, 0.5, 0.9])
"""The shares of tasks that an edit may change."""

LARGE = RATES > 0.01
_LARGE_RATES = RATES * LARGE
_SPARING = 1 - RATES
_MOMENTS = np.array([RATES, _LARGE_RATES, _LARGE_RATES**2, LARGE])
_PRIOR_EDITS = 8
"""The first guess at the prior weighs as much as this many edits."""


class Outlook(NamedTuple):
    """What is expected of each edit."""

    rate: Vector
    """The share of tasks that it changes."""
    large_rate: Vector
    """The part of `rate` that comes from the chance of a large effect."""
    large_square: Vector
    """Over `rate`, this is what `large_rate` would be once it was seen to change a task."""
    large: Vector
    """The chance of a large effect."""


class Effect:
    """One kind of change, such as breaking a task. Row i is the evidence on edit i."""

    rates = RATES

    def __init__(self, first_guess: Sequence[float]) -> None:
        self._prior = np.array(first_guess)
        self._first_counts = _PRIOR_EDITS * self._prior
        self._likelihood = np.ones((0, len(RATES)))
        self._outlook: Outlook | None = None
        self.usual_large_rate = float(self._prior @ _LARGE_RATES)
        """For an edit of which nothing is known."""

    @property
    def outlook(self) -> Outlook:
        if self._outlook is None:
            likelihood, prior = self._likelihood, self._prior
            scale = 1 / (likelihood @ prior)
            self._outlook = Outlook(*(_MOMENTS * prior) @ likelihood.T * scale)
            # One step of EM for each change of the evidence.
            counts = self._first_counts + prior * (scale @ likelihood)
            self._prior = counts / (_PRIOR_EDITS + len(likelihood))
            self.usual_large_rate = float(self._prior @ _LARGE_RATES)
        return self._outlook

    @property
    def posterior(self) -> Vector:
        """Of each edit's rates."""
        joint = self._likelihood * self._prior
        posterior: Vector = joint / joint.sum(1, keepdims=True)
        return posterior

    def add_edit(self) -> None:
        self._likelihood = np.vstack([self._likelihood, np.ones(len(RATES))])
        self._outlook = None

    def spared(self, edits: Indices, tasks: float = 1.0) -> None:
        """These edits had the chance to change this many tasks, and did not."""
        if len(edits):
            self._likelihood[edits] *= _SPARING**tasks
            self._outlook = None

    def suspected(self, edits: Indices, chances: Vector, cleared: Vector) -> None:
        """A task changed, and each of these edits has this chance of being the cause.

        `cleared` is the chance that it was shown not to be. Behind one cause, a second may hide.
        """
        rate, chance = self.outlook.rate[edits, None], chances[:, None]
        spared = cleared[:, None] * (_SPARING / (1 - rate) - 1)
        self.weigh(edits, 1 + chance * (RATES / rate - 1) + spared)

    def weigh(self, edits: Indices, likelihood: Vector) -> None:
        if len(edits):
            rows = self._likelihood[edits] * likelihood
            self._likelihood[edits] = np.maximum(rows / rows.max(axis=1, keepdims=True), 1e-30)
            self._outlook = None


class Frequency:
    """How often something happens, starting from a guess that is worth `trials` observations."""

    def __init__(self, guess: float, trials: float) -> None:
        self._hits, self._trials = guess * trials, trials

    @property
    def share(self) -> float:
        return self._hits / self._trials

    def observe(self, hits: float, trials: float = 1) -> None:
        self._hits += hits
        self._trials += trials
