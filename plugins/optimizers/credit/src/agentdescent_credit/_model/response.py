"""How a task's margin becomes a score, with the noise and the cost of a line that the run shows."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agentdescent_credit._model import priors
from agentdescent_credit._model.arrays import TINY, Floats, Ints, Mask, normalized
from agentdescent_credit._model.table import Table

LEVELS = 5
"""A cause is mended by none, a quarter, a half, three quarters or all."""
_STEP = 2.0
"""The log odds that each level adds."""
_EASES = np.arange(-8, 15, _STEP)
"""The log odds of a pass that a task may have once its causes are mended."""
_MARGINS = np.arange(_EASES[0] - _STEP * (LEVELS - 1), _EASES[-1] + 1, _STEP, dtype=np.float32)
EASES = len(_EASES)
_MOST_PRECISION = 4


def by_level(values: Floats) -> Floats:
    """Values for each margin, as values for each level and ease."""
    return sliding_window_view(values, EASES, axis=-1)


class Response:
    """The parameters that all tasks share. Each is fitted by expectation maximization."""

    def __init__(self) -> None:
        self._usual = normalized(np.exp(-0.5 * ((_EASES - priors.EASE) / priors.EASE_SPREAD) ** 2))
        self._usual[0] += priors.HOPELESS
        self.ease: Floats = self._usual
        """The share of tasks of each ease."""
        self.flip, self.drag, self.memorized = priors.FLIP, priors.DRAG, priors.MEMORIZED
        self.hit = priors.HIT
        self.precision = 1.0
        """How many pass-or-fail scores one score is worth. It is more where scores are graded."""

    def chances(self, size: Ints, hit: bool = False, trial: Mask | bool = False) -> Floats:
        """The chance of a pass at each margin, under sets of these sizes."""
        offset = (self.drag * size).astype(np.float32)[:, None]
        sound = self.hit**hit / (1 + np.exp(np.minimum(offset - _MARGINS, 30)))
        chance = self.flip + (1 - 2 * self.flip) * sound
        memorized = np.asarray(self.memorized * trial, np.float32)[..., None]
        chances: Floats = chance + (1 - chance) * memorized
        return chances

    def log_likelihoods(self, table: Table, hit: bool) -> Floats:
        """Of each row, level and ease. A graded score counts as that share of a pass."""
        chances, score = self.chances(table.size, hit, table.trial), table.score[:, None]
        logs = score * np.log(chances) + (1 - score) * np.log1p(-chances)
        return np.ascontiguousarray(by_level(self.precision * logs))

    def fit(self, table: Table, eases: Floats, margins: Floats) -> None:
        """`eases` is the posterior of each task and chain, `margins` of each row with no hit."""
        chance, score = self.chances(table.size), table.score[:, None]
        others = margins * ~table.trial[:, None]
        self._fit_ease(eases)
        self._fit_memorized(margins[table.trial], score[table.trial], chance[table.trial])
        self._fit_grading(others, score, chance)
        pure = (chance - self.flip) / (1 - 2 * self.flip)
        slope = (1 - 2 * self.flip) * pure * (1 - pure)
        weights = self.precision * others * slope / (chance * (1 - chance))
        self._fit_drag(table, (weights * (score - chance)).sum(1), (weights * slope).sum(1))
        flips = self.flip * (score * (1 - pure) / chance + (1 - score) * pure / (1 - chance))
        flip = _share((others * flips).sum(), others.sum(), priors.FLIP, priors.WEIGHT_IN_ROWS)
        self.flip = min(flip, 0.4)

    def _fit_ease(self, eases: Floats) -> None:
        likelihood = (eases / self.ease).reshape(-1, EASES)
        for _ in range(4):
            counts = self.ease * ((1 / (likelihood @ self.ease)) @ likelihood) / eases.shape[1]
            self.ease = normalized(counts + priors.WEIGHT_IN_TASKS * self._usual)
        self.ease[0] = max(self.ease[0], priors.HOPELESS)

    def _fit_memorized(self, margins: Floats, score: Floats, chance: Floats) -> None:
        memorized = margins * score * self.memorized / (chance + (1 - chance) * self.memorized)
        weight = priors.WEIGHT_IN_EDITS
        self.memorized = _share(memorized.sum(), margins.sum(), priors.MEMORIZED, weight)

    def _fit_grading(self, margins: Floats, score: Floats, chance: Floats) -> None:
        """Scores between the extremes scatter less than a coin does, and fall less far when hit."""
        error, graded = (margins * (score - chance) ** 2).sum(), score * (1 - score)
        self.precision = min(float(1 + (margins * graded).sum() / (error + TINY)), _MOST_PRECISION)
        self.hit = priors.HIT + 2 * float(graded.mean())

    def _fit_drag(self, table: Table, residual: Floats, information: Floats) -> None:
        """Half a Newton step. Sizes are compared within a task, whose own ease is unknown."""
        usual = table.by_task(information * table.size) / (table.by_task(information) + 1e-9)
        size, precision = table.size - usual[table.task], priors.DRAG_SPREAD**-2
        gradient = -residual @ size - (self.drag - priors.DRAG) * precision
        # Below zero, the drag would take the credit for help that the causes have yet to explain.
        step = 0.5 * float(gradient / (information @ size**2 + precision))
        self.drag = max(0.0, self.drag + step)


def _share(count: float, total: float, prior: float, weight: float) -> float:
    return float((count + weight * prior) / (total + weight))
