"""Checks the model's view that edits must be picked, by running them all together.

Where many edits each add too little to be seen, as worked examples do, only their sum shows.
"""

from __future__ import annotations

import math
from collections import deque
from statistics import fmean, stdev

import numpy as np

from agentdescent_credit._model.arrays import Mask
from agentdescent_credit._modelled.belief import MOST_RUNS, Belief, Case, set_key
from agentdescent_credit._modelled.selection import select_all

_LEAST_EDITS, _GROWTH = 24, 1.5
"""A check is made at this many edits, and again whenever they have grown by this factor."""
_LEAST_TASKS, _MOST_TASKS, _FIRST_LOOK = 50, 150, 16
_SHARE_OF_MODELLED = 0.25
"""The model's choice was fitted to these tasks, so its gain is overstated. This one is not."""


class KeepAll:
    """Compares all the edits with the seed, on tasks that run without their own."""

    def __init__(self, belief: Belief, rng: np.random.Generator) -> None:
        self._belief, self._rng = belief, rng
        self.wins = False
        """Whether all the edits together did well enough to be kept."""
        self.promising = False
        """Whether they did so, if perhaps by chance."""
        self._due_at: float = _LEAST_EDITS
        self._waiting: deque[Case] = deque()
        self._gains: list[float] = []

    def next(self, count: int, rollouts_left: float) -> list[tuple[Case, Mask]]:
        """The next tasks of a check, if one is due or under way, each with its set."""
        belief = self._belief
        if not self._waiting and belief.edits >= self._due_at:
            self._begin(rollouts_left)
        cases = [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]
        return self._with_all(cases) if cases else []

    def observe(self, case: Case, reward: float) -> None:
        (low, high), gains = self._belief.scale, self._gains
        assert case.seed_reward is not None
        gains.append((reward - case.seed_reward) / (high - low))
        if len(gains) < _FIRST_LOOK:
            return
        gain, error = fmean(gains), stdev(gains) / math.sqrt(len(gains))
        bar = max(0, _SHARE_OF_MODELLED * self._belief.modelled_gain)
        if gain + 2 * error < bar:
            self._waiting.clear()
        if not self._waiting:
            self.wins, self.promising = gain > max(bar, error * (not self.wins)), gain > bar

    def rival(self) -> list[tuple[Case, Mask]]:
        """For a search with nothing else to do: the tasks that have yet to run with all the edits.

        Once there are none, all the edits win if they clearly beat the best set on the same tasks.
        """
        belief, best = self._belief, set_key(self._belief.best)
        cases = [case for case in belief.cases if best in case.sets and case.runs < MOST_RUNS]
        if self.wins or len(cases) < 2 or not belief.edits:
            return []
        pairs = [(case, belief.build(edits)[0]) for case, edits in self._with_all(cases)]
        if unrun := [(case, edits) for case, edits in pairs if set_key(edits) not in case.sets]:
            return unrun
        gains = [case.sets[set_key(edits)].reward - case.sets[best].reward for case, edits in pairs]
        self.wins = fmean(gains) > 2 * stdev(gains) / math.sqrt(len(gains))
        return []

    def _with_all(self, cases: list[Case]) -> list[tuple[Case, Mask]]:
        belief = self._belief
        own, _ = belief.ownership(np.array([case.number for case in cases]))
        every = select_all(belief.effects, belief.composer, belief.allowed(len(belief.best)))
        return list(zip(cases, every & ~own, strict=True))

    def _begin(self, rollouts_left: float) -> None:
        belief = self._belief
        cases = [case for case in belief.cases if case.seed_reward is not None]
        if len(cases) >= _LEAST_TASKS and rollouts_left >= _LEAST_TASKS:
            order = self._rng.permutation(len(cases))[: int(min(_MOST_TASKS, rollouts_left * 0.8))]
            self._waiting, self._gains = deque(cases[index] for index in order), []
            self._due_at = _GROWTH * belief.edits
