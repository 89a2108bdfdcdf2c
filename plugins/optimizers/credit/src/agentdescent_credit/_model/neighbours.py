"""For each task that has been run, the few others that read most like it."""

from __future__ import annotations

import numpy as np

from agentdescent_credit._model import priors
from agentdescent_credit._model.arrays import Floats, Ints, grown, normalized

_NEAREST, _SMOOTHING = 24, 4


class Neighbours:
    def __init__(self) -> None:
        self._count = 0
        self._tasks: Ints = np.zeros((0, _NEAREST), int)
        self._likeness: Floats = np.zeros((0, _NEAREST))

    def add(self, likeness: Floats) -> None:
        """Add a task, given how like it each of the earlier ones is."""
        new = self._count
        if new == len(self._tasks):
            self._tasks = grown(self._tasks, (2 * new + 1, _NEAREST))
            self._likeness = grown(self._likeness, (2 * new + 1, _NEAREST))
        nearest = np.argsort(-likeness, kind="stable")[:_NEAREST]
        self._tasks[new, : len(nearest)] = nearest
        self._likeness[new, : len(nearest)] = likeness[nearest]
        farthest = self._likeness[:new].argmin(1)
        nearer = np.flatnonzero(likeness > self._likeness[np.arange(new), farthest])
        self._tasks[nearer, farthest[nearer]] = new
        self._likeness[nearer, farthest[nearer]] = likeness[nearer]
        self._count += 1

    def affinity(self, of_task: Ints, others: Floats) -> Floats:
        """By task, chain and cause: how much likelier the cause is for how its tasks read.

        `others` counts each cause's tasks, without the task itself.
        """
        tasks, chains, causes = others.shape
        likeness = self._likeness[:tasks]
        # On this scale, a task is as like each cause as it is large, if text tells nothing.
        weights = normalized(likeness) * (tasks - 1)
        first = causes * np.arange(tasks * chains).reshape(tasks, 1, chains)
        places = (of_task[self._tasks[:tasks]] + first).ravel()
        sums = np.bincount(places, weights.repeat(chains), others.size).reshape(others.shape)
        ratio = (sums.astype(np.float32) + _SMOOTHING) / (others + _SMOOTHING)
        ratio[~likeness.any(1)] = 1
        affinity: Floats = ratio**priors.LIKENESS
        return affinity
