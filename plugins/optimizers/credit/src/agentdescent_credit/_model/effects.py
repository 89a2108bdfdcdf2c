"""What each edit adds to the score on tasks that the run has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agentdescent_credit._model.arrays import Floats, Ints, Mask
from agentdescent_credit._model.mending import WEIGHTS, Mending, level_of
from agentdescent_credit._model.response import LEVELS, Response, by_level

_LINE = 0.05
"""What an edit must add to be worth reading, in tasks of the run."""
_UNLIKE = 0.15
"""An edit with several parts may say more than they show, so it keeps this share of its worth."""


class Draws(NamedTuple):
    """One sweep, by chain. `rates` is each edit's posterior, and `inert` is of each part."""

    mending: Mending
    sizes: Ints
    rates: Floats
    inert: Floats


class Effect(NamedTuple):
    """The posterior of each edit's effect, as values and weights: by edit, draw and harm rate."""

    values: Floats
    weights: Floats

    def expected(self, values: Floats | Mask) -> Floats:
        means: Floats = (values * self.weights).sum((1, 2))
        return means

    def quantile(self, share: float) -> Floats:
        values, weights = (array.reshape(len(array), -1) for array in self)
        order = values.argsort(1)
        place = (np.take_along_axis(weights, order, 1).cumsum(1) < share).sum(1, keepdims=True)
        return np.take_along_axis(values, np.take_along_axis(order, place, 1), 1)[:, 0]


class Effects:
    """Effects are shares of the range of scores."""

    def __init__(self, draws: Sequence[Draws], response: Response, rates: Floats, tasks: int):
        drawn = map(np.concatenate, zip(*(d.mending[1:] for d in draws), strict=True))
        mending = Mending(draws[0].mending.edit, *drawn).distinct()
        self.line_cost = _LINE / tasks
        self.rate_weights: Floats = np.concatenate([d.rates for d in draws]).transpose(1, 0, 2)
        self.rate_weights /= len(mending.mode)
        self.rate: Floats = self.rate_weights.sum(1) @ rates
        """The expected share of tasks that each edit breaks."""
        inert = np.concatenate([d.inert for d in draws])
        self.inert: Floats = mending.by_edit(inert, np.multiply).mean(0)
        """The chance that each edit mends nothing."""
        self._mending, self._response, self._rates = mending, response, rates
        self._shares: Floats = np.concatenate([d.sizes for d in draws]) / tasks
        self._places, self._weights = mending.places, WEIGHTS[mending.strength]
        self._modes = mending.mode.ravel()[self._places]
        self._share_of_part = self._shares.ravel()[self._places]
        self._unlike = _UNLIKE * (np.bincount(mending.edit) > 1)
        self.measure_around(np.zeros(len(self.rate), np.bool_))

    def measure_around(self, edits: Mask) -> None:
        """Take the cost of a line and of a hit to be what they are beside this set."""
        response, size = self._response, np.array([edits.sum(), edits.sum() + 1])
        self._scores, longer = by_level(response.chances(size)) @ response.ease
        hit = by_level(response.chances(size, hit=True))[0] @ response.ease
        levels = level_of(self._mending.loads(edits), self._mending.mode)
        shares = np.bincount(levels.ravel(), self._shares.ravel(), LEVELS) / self._shares.sum()
        self.hit_cost = float(shares @ (self._scores - hit))
        self.drag_cost = float(shares @ (self._scores - longer))
        self._help_alone = self.help(np.zeros_like(edits)).mean(0)

    def help(self, edits: Mask) -> Floats:
        """By draw: what each edit mends, beside the others of this set."""
        without = (
            self._mending.loads(edits).ravel()[self._places]
            - self._weights * edits[self._mending.edit]
        )
        after, before = (level_of(load, self._modes) for load in (without + self._weights, without))
        gains = self._share_of_part * (self._scores[after] - self._scores[before])
        return self._mending.by_edit(gains)

    def worth(self, edits: Mask) -> Floats:
        """What each edit is expected to add to this set, less the cost of reading it."""
        helps = self.help(edits).mean(0)
        helps += self._unlike * (self._help_alone - helps)
        worth: Floats = helps - self.rate * self.hit_cost - self.drag_cost - self.line_cost
        return worth

    def posterior(self, edits: Mask) -> Effect:
        values = self.help(edits).T[..., None] - self._rates * self.hit_cost - self.drag_cost
        return Effect(values, self.rate_weights)

    def total(self, edits: Mask) -> float:
        """The expected gain of a set over the seed."""
        mode, loads = self._mending.mode, self._mending.loads(edits)
        gains = self._scores[level_of(loads, mode)] - self._scores[level_of(0 * loads, mode)]
        cost = self.rate[edits].sum() * self.hit_cost + edits.sum() * self.drag_cost
        return float((self._shares * gains).sum(1).mean() - cost)

    def room(self, edits: Mask, strengths: Floats) -> Floats:
        """By draw and cause: what one more edit, of these shares of strengths, adds to a set."""
        mode, loads = self._mending.mode[..., None], self._mending.loads(edits)[..., None]
        scores = self._scores[level_of(loads + WEIGHTS, mode)]
        room: Floats = self._shares * ((scores - scores[..., :1]) @ strengths)
        return room
