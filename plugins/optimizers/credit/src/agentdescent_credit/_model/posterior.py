"""Fits the whole model to the rows, a few sweeps at a time, and predicts from it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from agentdescent_credit._model import priors
from agentdescent_credit._model.arrays import (
    Floats,
    Ints,
    Mask,
    draw,
    normalized,
    run_starts,
    softmax,
)
from agentdescent_credit._model.causes import Causes, Fit
from agentdescent_credit._model.effects import Draws, Effects
from agentdescent_credit._model.harm import Harm, spared_by
from agentdescent_credit._model.mending import Mode
from agentdescent_credit._model.neighbours import Neighbours
from agentdescent_credit._model.response import EASES, LEVELS, Response, by_level
from agentdescent_credit._model.table import Table

_CHAINS, _MOST_CAUSES = 8, 64
_MENDS = (np.arange(LEVELS) > 0).astype(int)


class Posterior:
    def __init__(self, tasks: int, rng: np.random.Generator) -> None:
        causes = min(_MOST_CAUSES, round(3 * math.sqrt(tasks)))
        self.causes, self.harm = Causes(causes, _CHAINS, rng), Harm(tasks, _CHAINS, rng)
        self.neighbours, self.response = Neighbours(), Response()
        self._usual_rates = np.array([self.harm.prior(share) for share in priors.HARMFUL_SHARES])
        self.strengths: Floats = np.array(priors.STRENGTHS)
        """The shares of this proposer's edits of each strength."""
        self.rates: Floats = self._usual_rates
        """Their shares of each rate of harm: for those that mend nothing, and for the others."""
        self._modes: Floats = np.array(priors.MODES)
        self._draws: deque[Draws] = deque()
        self._rng = rng

    def update(
        self, table: Table, owners: Sequence[Sequence[int]], sweeps: int, kept: int
    ) -> Effects:
        """Sweep, and return the effects under the last `kept` sweeps that knew all the edits."""
        if len(owners) > self.harm.likelihood.shape[1]:
            self._draws.clear()
        self.causes.grow(len(table.starts), owners)
        self.harm.grow(table)
        self._levels: Ints = self.causes.levels(table.task, table.included)
        for _ in range(sweeps):
            self._sweep(table)
            rates = normalized(self.harm.likelihood * self._rate_prior())
            inert = normalized(self.causes.strength_likelihood * self._strength_prior())[..., 0]
            self._draws.append(Draws(self.causes.mending(), self.causes.sizes(), rates, inert))
        while len(self._draws) > kept:
            self._draws.popleft()
        return Effects(self._draws, self.response, self.harm.rates, len(table.starts))

    def predict(self, tasks: Ints, sets: Mask, trial: Mask | bool = False) -> tuple[Floats, Floats]:
        """For each task under its set, by chain: the chance of a pass, with no hit and with one."""
        levels, each = self.causes.levels(tasks, sets), np.arange(len(tasks))[:, None]

        def chance(hit: bool) -> Floats:
            chances = by_level(self.response.chances(sets.sum(1), hit, trial))[each, levels]
            expected: Floats = np.einsum("tce,tce->tc", chances, self._ease[tasks])
            return expected

        return chance(False), chance(True)

    def _sweep(self, table: Table) -> None:
        unhit, hit = (self.response.log_likelihoods(table, hit) for hit in (False, True))
        rows = np.arange(len(table.task))[:, None]
        self.harm.draw_rates(self._rate_prior())
        fit = self._draw_causes(table, unhit, hit[rows, self._levels])
        self._levels = self.causes.draw_edits(table, fit, self._modes, self._strength_prior())
        self._ease: Floats = softmax(fit.at(table, self._levels))
        self.response.fit(table, self._ease, self._margins(table, fit.spared))
        ease = draw(self._ease, self._rng)[table.task]
        self.harm.draw_culprits(table, (hit - unhit)[rows, self._levels, ease])
        self._fit_shares()

    def _draw_causes(self, table: Table, unhit: Floats, if_hit: Floats) -> Fit:
        """A culprit and an unmended cause explain a failure alike, so they must move together."""
        prior = np.log(self.response.ease)

        def fit(culprits: Ints, weight: Floats) -> Fit:
            spared = spared_by(culprits, table)
            logs = table.by_task(np.where(spared[..., None], unhit[:, None, 0], if_hit))
            return Fit(unhit, spared, logs + (prior + weight[..., None]).astype(np.float32))

        proposed, ratio = self.harm.propose(table)
        old, new = fit(self.harm.culprits, np.zeros_like(ratio)), fit(proposed, ratio)
        accepted = self.causes.draw_causes(table, (old, new), self.neighbours)
        self.harm.culprits[accepted] = proposed[accepted]
        spared = np.where(accepted[table.task], new.spared, old.spared)
        return Fit(unhit, spared, np.where(accepted[..., None], new.unmended, old.unmended))

    def _margins(self, table: Table, spared: Mask) -> Floats:
        """The posterior that each row was spared, and had each margin."""
        at_level = (self._levels[:, None] == np.arange(LEVELS)[:, None]) & spared[:, None]
        joint = at_level.astype(np.float32) @ self._ease[table.task] / _CHAINS
        margins = np.zeros((len(joint), EASES + LEVELS - 1), np.float32)
        for level in range(LEVELS):
            margins[:, level : level + EASES] += joint[:, level]
        return margins

    def _strength_prior(self) -> Floats:
        """For each chain and part. An edit's first part goes with what is known of its harm."""
        prior = np.tile(priors.FURTHER_STRENGTHS, (*self.causes.strength.shape, 1))
        of_harm = (self.harm.likelihood @ self.rates.T)[..., _MENDS]
        prior[:, run_starts(self.causes.edit)] = normalized(self.strengths * of_harm)
        return prior

    def _rate_prior(self) -> Floats:
        """For each chain and edit, given its strength."""
        prior: Floats = self.rates[_MENDS[self.causes.strength[:, run_starts(self.causes.edit)]]]
        return prior

    def _fit_shares(self) -> None:
        """Learn what kind of edits this proposer writes, and how they combine."""
        of_help = self.causes.strength_likelihood[:, run_starts(self.causes.edit)]
        likelihood = of_help[..., None] * self.harm.likelihood[:, :, None]
        joint = likelihood * self.strengths[:, None] * self.rates[_MENDS]
        counts = (joint / joint.sum((2, 3), keepdims=True)).sum(1).mean(0)
        rates, weight = np.array([counts[0], counts[1:].sum(0)]), priors.WEIGHT_IN_EDITS
        self.rates = normalized(rates + weight * self._usual_rates)
        self.strengths = normalized(counts.sum(1) + weight * np.array(priors.STRENGTHS))
        used = (self.causes.sizes() > 0)[..., None]
        modes = (normalized(self.causes.mode_likelihood * self._modes) * used).sum(1).mean(0)
        self._modes = normalized(modes + len(Mode) * np.array(priors.MODES))
