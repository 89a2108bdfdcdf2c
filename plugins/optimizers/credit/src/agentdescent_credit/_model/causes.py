"""Which tasks fail for the same cause, and how far each edit mends its cause, by Gibbs sampling.

Several chains advance together, so each array has an axis for the chain. A task has two slots
for causes, and is mended only as far as the lower of the two. The second is usually empty.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agentdescent_credit._model import priors
from agentdescent_credit._model.arrays import (
    TINY,
    Floats,
    Ints,
    Mask,
    draw,
    grown,
    log_sum_exp,
    normalized,
    rank_in_run,
    run_starts,
    softmax,
    sum_by,
)
from agentdescent_credit._model.mending import MOST_PARTS, WEIGHTS, Mending, Mode, level_of
from agentdescent_credit._model.neighbours import Neighbours
from agentdescent_credit._model.response import EASES, LEVELS
from agentdescent_credit._model.table import Table

_EMPTY = 0
"""The cause in an empty slot. It has nothing to mend."""
_SECOND_SLOT = 0.35
"""The share of sweeps that redraw a task's second slot, and not its first."""
_TURNS = 6
"""The most edits of one cause that a sweep redraws."""


class Fit(NamedTuple):
    """The likelihood, as a function of the levels alone."""

    logs: Floats
    """Of each row, level and ease, if the row had no hit."""
    spared: Mask
    """Whether it had none, by row and chain. A row with a hit says nothing about its causes."""
    unmended: Floats
    """The log posterior of each task, chain and ease, if every level were zero."""

    def at(self, table: Table, levels: Ints) -> Floats:
        """The same at these levels, which are by row and chain."""
        gains = self.logs - self.logs[:, :1]
        rows = np.arange(len(gains))[:, None]
        return self.unmended + table.by_task(gains[rows, levels * self.spared])


class Causes:
    def __init__(self, count: int, chains: int, rng: np.random.Generator) -> None:
        self._chains, self._rng = np.arange(chains), rng
        self.of_task: Ints = np.zeros((0, chains, 2), int)
        self.mode: Ints = draw(np.tile(priors.MODES, (chains, count, 1)), rng)
        self.mode[:, _EMPTY] = Mode.NOTHING_TO_MEND
        self.edit: Ints = np.zeros(0, int)
        """The edit of each part. Strengths and anchors are those of parts."""
        self.strength: Ints = np.zeros((chains, 0), int)
        self.strength_likelihood: Floats = np.ones((chains, 0, LEVELS))
        self.mode_likelihood: Floats = np.ones((chains, count, len(Mode)))
        self._anchor: Ints = np.zeros((2, chains, 0), int)
        """The task and slot that hold each edit's cause. It is usually one of the edit's own."""

    def mending(self) -> Mending:
        task, slot = self._anchor
        cause = self.of_task[task, self._chains[:, None], slot]
        return Mending(self.edit, cause, self.strength.copy(), self.mode.copy())

    def sizes(self) -> Ints:
        """How many tasks have each cause, by chain."""
        sizes = np.bincount(self._places().ravel(), minlength=self.mode.size).reshape(
            self.mode.shape
        )
        sizes[:, _EMPTY] = 0
        return sizes

    def grow(self, tasks: int, owners: Sequence[Sequence[int]]) -> None:
        known, chains, _ = self.of_task.shape
        self.of_task = grown(self.of_task, (tasks, chains, 2), _EMPTY)
        self.of_task[known:, :, 0] = self._rng.integers(
            1, self.mode.shape[1], (tasks - known, chains)
        )
        self._unplaced = known
        first = self.edit.max(initial=-1) + 1
        parts = np.array([min(len(own), MOST_PARTS) for own in owners[first:]], int)
        self.edit = np.append(self.edit, np.arange(first, len(owners)).repeat(parts))
        owners = [owners[edit] for edit in self.edit.tolist()]
        self.strength = grown(self.strength, (chains, len(owners)))
        self._anchor = grown(self._anchor, (2, chains, len(owners)))
        self.strength_likelihood = grown(self.strength_likelihood, (chains, len(owners), LEVELS), 1)
        self._owners = np.array([task for own in owners for task in own], int)
        self._owner_counts = np.array([len(own) for own in owners], int)
        self._draw_anchors()

    def levels(self, tasks: Ints, sets: Mask) -> Ints:
        """By task and chain: how far the task is mended under its set."""
        levels = level_of(self._loads(tasks, sets), self._modes()[tasks])
        return np.minimum(levels[..., 0], levels[..., 1])

    def together(self, tasks: Ints) -> Floats:
        """By task and edit: the share of chains in which the edit is about a cause of the task."""
        mending = self.mending()
        together = np.zeros((len(tasks), len(self.edit)), np.float32)
        slots = self.of_task[tasks].transpose(1, 2, 0)[..., None]
        for (first, second), of_edit in zip(slots, mending.cause, strict=True):
            together += (first == of_edit) | (second == of_edit)
        return mending.by_edit(together, np.maximum) / len(slots)

    def draw_causes(self, table: Table, fits: tuple[Fit, Fit], neighbours: Neighbours) -> Mask:
        """Redraw one slot of each task, with its ease summed out.

        Each task and chain also makes a Metropolis choice of a fit. Returns which took the second.
        """
        chains, count = self.mode.shape
        self._draw_anchors()
        slot = (self._rng.random(self.of_task.shape[:2]) < _SECOND_SLOT).astype(int)
        slot[self._unplaced :], self._unplaced = 0, len(slot)
        prior, matrix = self._cause_prior(slot, neighbours), self.mending().matrix()
        other = np.take_along_axis(self._places(), 1 - slot[..., None], 2)[..., 0]
        steps = np.diff(fits[0].logs, axis=1)
        spared = np.stack([fit.spared for fit in fits], 1)
        unmended = np.stack([fit.unmended for fit in fits], 1).transpose(0, 3, 1, 2)[..., None]
        thresholds, chosen = np.arange(1, LEVELS, dtype=np.int8)[:, None], np.zeros_like(slot)
        for tasks, rows, real in table.blocks(len(fits) * self.mode.size):
            each = np.arange(len(tasks))[:, None]
            loads = (table.included[rows.ravel()].astype(np.float32) @ matrix).astype(np.int32)
            levels = level_of(loads, self.mode.ravel()).reshape(*rows.shape, -1)
            cap = np.take_along_axis(levels, other[tasks, None], 2)[:, :, None]
            cap = cap * (spared[rows] & real[..., None, None])
            levels = np.minimum(levels.reshape(*rows.shape, 1, chains, count), cap[..., None])
            reached = (levels.reshape(rows.size, 1, -1) >= thresholds).astype(np.float32)
            gains = steps[rows].reshape(len(tasks), -1, EASES).transpose(0, 2, 1)
            logs = gains @ reached.reshape(len(tasks), gains.shape[2], -1)
            logs = logs.reshape(len(tasks), EASES, len(fits), chains, count)
            logs += unmended[tasks]
            logs -= logs.max((1, 2, 3, 4), keepdims=True)
            weights = (np.exp(logs, out=logs).sum(1) + TINY) * prior[tasks, None]
            current, proposed = weights.sum(-1).transpose(1, 0, 2)
            chosen[tasks] = self._rng.random(current.shape) * current < proposed
            drawn = draw(weights[each, chosen[tasks], self._chains], self._rng)
            self.of_task[tasks[:, None], self._chains, slot[tasks]] = drawn
        return chosen > 0

    def draw_edits(
        self, table: Table, fit: Fit, mode_prior: Floats, strength_prior: Floats
    ) -> Ints:
        """Redraw the modes and the strengths. Returns the level of each row, by chain."""
        loads = self._loads(table.task, table.included)
        caps = level_of(loads, self._modes()[table.task])[..., ::-1] * fit.spared[..., None]
        self._draw_modes(table, fit, loads, caps, mode_prior)
        self._draw_strengths(table, fit, loads, strength_prior)
        levels = level_of(loads, self._modes()[table.task])
        return np.minimum(levels[..., 0], levels[..., 1])

    def _places(self) -> Ints:
        """Each slot's cause, numbered through all the chains."""
        places: Ints = self.of_task + self.mode.shape[1] * self._chains[:, None]
        return places

    def _modes(self) -> Ints:
        return self.mode.ravel()[self._places()]

    def _loads(self, tasks: Ints, sets: Mask) -> Ints:
        """Of each slot's cause under the task's set."""
        matrix, places = self.mending().matrix(), self._places().reshape(len(self.of_task), -1)
        parts = [
            np.take_along_axis(sets[part].astype(np.float32) @ matrix, places[tasks[part]], 1)
            for part in (slice(start, start + 1024) for start in range(0, len(sets), 1024))
        ]
        return np.concatenate(parts).astype(np.int32).reshape(len(sets), -1, 2)

    def _draw_anchors(self) -> None:
        """An edit that mends nothing is free to be about any cause, most likely of its tasks."""
        counts, (pick, side, stray) = (
            self._owner_counts,
            self._rng.random((3, *self.strength.shape)),
        )
        task = self._owners[counts.cumsum() - counts + (pick * counts).astype(int)]
        strays = stray < priors.STRAY * np.minimum(counts, MOST_PARTS) ** 2
        task = np.where(strays, (pick * len(self.of_task)).astype(int), task)
        slot = (side < 0.5) & (self.of_task[task, self._chains[:, None], 1] != _EMPTY)
        self._anchor = np.where(self.strength > 0, self._anchor, [task, slot])

    def _cause_prior(self, slot: Ints, neighbours: Neighbours) -> Floats:
        """By task, chain and cause: large causes attract a task, as do those that read like it."""
        count = self.mode.shape[1]
        current = np.take_along_axis(self.of_task, slot[..., None], 2)
        own = current == np.arange(count)
        others = np.maximum(self.sizes().astype(np.float32) - own, 0)
        unused = (others == 0).sum(-1, keepdims=True, dtype=np.float32)
        new = (priors.CONCENTRATION + priors.DISCOUNT * (count - unused)) / unused
        prior = np.where(others > 0, others - priors.DISCOUNT, new)
        prior *= neighbours.affinity(self.of_task[..., 0], others)
        prior[..., _EMPTY] = 0
        prior[..., _EMPTY] = slot * prior.sum(-1) * (1 / priors.SECOND_CAUSE - 1)
        prior = normalized(prior)
        # A slot that anchors an edit would take the edit along, and change other tasks' rows.
        anchors = np.zeros(self.of_task.shape, np.bool_)
        chain, edit = np.nonzero(self.strength)
        anchors[self._anchor[0, chain, edit], chain, self._anchor[1, chain, edit]] = True
        held: Floats = np.where(np.take_along_axis(anchors, slot[..., None], 2), own, prior)
        return held

    def _draw_modes(self, table: Table, fit: Fit, loads: Ints, caps: Ints, prior: Floats) -> None:
        totals = np.zeros((self.mode.size, len(Mode)))
        for slot in range(2):
            levels = (
                np.minimum(level_of(loads[..., slot], mode), caps[..., slot]) for mode in Mode
            )
            logs = log_sum_exp(np.stack([fit.at(table, level) for level in levels], 2))
            totals += sum_by(
                self._places()[..., slot].ravel(), logs.reshape(-1, len(Mode)), len(totals)
            )
        self.mode_likelihood = softmax(totals).reshape(self.mode_likelihood.shape)
        self.mode = draw(self.mode_likelihood * prior, self._rng)
        self.mode[:, _EMPTY] = Mode.NOTHING_TO_MEND

    def _draw_strengths(self, table: Table, fit: Fit, loads: Ints, prior: Floats) -> None:
        """Edits of one cause take turns, and those of different causes are redrawn together."""
        cause, modes, edits = self.mending().cause, self._modes(), self.strength.shape[1]
        levels = level_of(loads, modes[table.task])
        ease = fit.at(table, np.minimum(levels[..., 0], levels[..., 1]))
        mendable = np.where(modes == Mode.NOTHING_TO_MEND, -1, self.of_task).astype(np.int8)
        of_row = np.ascontiguousarray(mendable[table.task].transpose(1, 2, 0))
        pair_row, pair_edit = np.nonzero(table.included[:, self.edit])
        of_edit = cause.astype(np.int8)[:, None, pair_edit]
        chain, slot, pair = np.nonzero(of_row[..., pair_row] == of_edit)
        row, edit = pair_row[pair], pair_edit[pair]
        tested = np.zeros(cause.shape, np.bool_)
        tested[chain, edit] = True
        self.strength_likelihood[~tested] = 1
        self.strength[~tested] = draw(prior[~tested], self._rng)
        turn = self._turns(cause, tested)[chain, edit]
        for now in range(min(_TURNS, turn.max(initial=-1) + 1)):
            due = np.flatnonzero(turn == now)
            c, s, r, e = chain[due], slot[due], row[due], edit[due]
            t = table.task[r]
            rest = loads[r, c, s] - WEIGHTS[self.strength[c, e]]
            cap = level_of(loads[r, c, 1 - s], modes[t, c, 1 - s]) * fit.spared[r, c]
            levels = np.minimum(
                level_of(rest[:, None] + WEIGHTS, modes[t, c, s, None]), cap[:, None]
            )
            starts = run_starts((2 * c + s) * len(modes) + t)
            logs = np.add.reduceat(fit.logs[r[:, None], levels], starts)
            cs, ts, es, each = c[starts], t[starts], e[starts], np.arange(len(starts))
            logs -= logs[each, self.strength[cs, es], None]
            drawn, place = np.unique(cs * edits + es, return_inverse=True)
            at = np.divmod(drawn, edits)
            likelihood = softmax(sum_by(place, log_sum_exp(logs + ease[ts, cs, None]), len(drawn)))
            self.strength_likelihood[at] = likelihood
            self.strength[at] = draw(likelihood * prior[at], self._rng)
            ease[ts, cs] += logs[each, self.strength[cs, es]]
            loads[r, c, s] = rest + WEIGHTS[self.strength[c, e]]

    def _turns(self, cause: Ints, tested: Mask) -> Ints:
        """A random order among the tested edits of each cause."""
        keys = (cause + self.mode.shape[1] * self._chains[:, None])[tested]
        order = np.argsort(keys + self._rng.random(len(keys)))
        ranks, turns = np.zeros(len(keys), int), np.zeros(cause.shape, int)
        ranks[order] = rank_in_run(keys[order])
        turns[tested] = ranks
        return turns
