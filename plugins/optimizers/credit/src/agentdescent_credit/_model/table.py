"""The data: which task scored what under which edits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agentdescent_credit._model.arrays import Floats, Ints, Mask, run_starts

_BLOCK = 2**18


class Row(NamedTuple):
    """One rollout. In a `trial`, one of the edits was written for this very task."""

    task: int
    edits: Ints
    reward: float
    trial: bool


class Table:
    """The rows as arrays, in the order of their tasks. Every task has a row.

    Scores are rewards scaled to the range that has been seen.
    """

    def __init__(self, rows: Sequence[Row], edits: int, low: float, high: float) -> None:
        rows = sorted(rows, key=lambda row: row.task)
        self.task: Ints = np.array([row.task for row in rows])
        self.trial: Mask = np.array([row.trial for row in rows])
        rewards = np.array([row.reward for row in rows])
        self.score: Floats = ((rewards - low) / (high - low)).astype(np.float32)
        self.size: Ints = np.array([len(row.edits) for row in rows])
        self.starts = run_starts(self.task)
        self.counts: Ints = np.diff(self.starts, append=len(rows))
        self.included: Mask = np.zeros((len(rows), edits), np.bool_)
        present = np.concatenate([row.edits for row in rows])
        self.included[np.arange(len(rows)).repeat(self.size), present] = True
        self.seen: Mask = np.logical_or.reduceat(self.included, self.starts)
        """Whether each task has been run with each edit."""

    def by_task(self, values: Floats) -> Floats:
        """The sum of each task's rows."""
        return np.add.reduceat(values, self.starts)

    def blocks(self, width: int) -> Iterator[tuple[Ints, Ints, Mask]]:
        """Tasks with about as many rows, those rows as a padded matrix, and which of them are real.

        A block's rows, at `width` numbers each, fit in the processor's cache.
        """
        padded = np.maximum(4, 2 ** np.ceil(np.log2(self.counts)).astype(int))
        for count in np.unique(padded):
            tasks, step = np.flatnonzero(padded == count), max(1, _BLOCK // (count * width))
            for start in range(0, len(tasks), step):
                block = tasks[start : start + step]
                real = np.arange(count) < self.counts[block, None]
                yield block, (self.starts[block, None] + np.arange(count)) * real, real
