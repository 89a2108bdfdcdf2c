"""Chooses the rollouts that would most reduce the expected loss from a wrong choice of edits."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from agentdescent_credit._model.arrays import Floats, Ints, Mask
from agentdescent_credit._modelled.belief import Belief, set_key

_SETS, _CANDIDATES = 12, 48
"""The sets that are drawn for a batch, and the candidates that are scored for each experiment."""
_LEAST_WORTH = 0.01
"""An experiment must be expected to save this share of what a line costs."""
_HELP = 0.35
"""Chains disagree partly because they are few, so what they promise is discounted."""
_REPEAT = 0.02
"""A solver often repeats its own accidents on the same text."""


class Experiment(NamedTuple):
    task: int
    edits: Mask


class Design:
    """Candidates are random changes to the best set. Each is scored by what it would teach."""

    def __init__(self, belief: Belief, rng: np.random.Generator) -> None:
        self._belief, self._rng = belief, rng
        effect = belief.effects.posterior(belief.best)
        worth = effect.values - belief.effects.line_cost
        gains, losses = (effect.expected(np.maximum(side, 0)) for side in (worth, -worth))
        self._regret: Floats = np.minimum(gains, losses).astype(np.float32)
        """What is lost, on average, by deciding on each edit now."""
        self._regret *= belief.allowed(len(self._regret))
        # A rare, large effect would dominate a variance, though it decides no more than a fair one.
        value = np.clip(worth / (20 * self._regret[:, None, None] + 1e-6), -1, 1)
        value -= effect.expected(value)[:, None, None]
        self._variance = effect.expected(value**2) + 1e-6
        self._by_rate = (value * effect.weights).sum(1).astype(np.float32)
        self._by_draw = (value * effect.weights).sum(2) * value.shape[1]

    def experiments(self, count: int, tasks: Ints) -> list[Experiment]:
        """The best few, each on another of these tasks."""
        if not len(tasks) or not self._regret.any():
            return []
        belief, chosen = self._belief, list[Experiment]()
        tasks, sets, trial = self._candidates(tasks, count)
        shares = self._shares_resolved(tasks, sets, trial)
        pairs = zip(tasks.tolist(), sets, strict=True)
        shares[[set_key(edits) in belief.cases[task].sets for task, edits in pairs]] *= _REPEAT
        regret, least = self._regret.copy(), _LEAST_WORTH * belief.effects.line_cost
        while len(chosen) < count and (worth := shares @ regret).max() > least:
            best = worth.argmax()
            chosen.append(Experiment(int(tasks[best]), sets[best].copy()))
            # The others are worth less for what this one will have shown.
            regret /= 1 + 8 * shares[best]
            shares[tasks == tasks[best]] = 0
        return chosen

    def _candidates(self, tasks: Ints, count: int) -> tuple[Ints, Mask, Mask]:
        """Tasks, their sets, and whether each is a trial."""
        belief, rng = self._belief, self._rng
        size = min(_CANDIDATES * count, 1000 + 2 * count, _SETS * len(tasks))
        choices = np.array([self._changed_set(share) for share in np.linspace(0, 1, _SETS) ** 2])
        suspected, halves = self._halved_suspects(tasks, 2 * count)
        tasks = np.concatenate([np.resize(rng.permutation(tasks), size), suspected])
        sets = np.concatenate([choices[rng.integers(_SETS, size=size)], halves])
        own, tried = belief.ownership(tasks)
        sets &= ~(tried | own & (rng.random((len(sets), 1)) < 0.5))
        sets = belief.composer.without_orphans(sets)
        return tasks, sets, np.count_nonzero(sets & own, 1) > 0

    def _changed_set(self, share: float) -> Mask:
        """The best set, with more of the doubtful edits added or dropped for a larger share."""
        belief, (add, drop, priority) = self._belief, self._rng.random((3, len(self._regret)))
        doubt = self._regret / self._regret.max()
        wanted = np.where(belief.best, drop >= np.sqrt(doubt * share) / 2, add < 3 * doubt * share)
        return belief.composer.build(belief.composer.with_needs(wanted), priority)[0]

    def _halved_suspects(self, tasks: Ints, count: int) -> tuple[Ints, Mask]:
        """The tasks that seem most to be broken, each with half of the edits that may do it."""
        harm = self._belief.posterior.harm
        suspicion = harm.chance(tasks) * (harm.ratio[tasks] > 1)
        most = np.argsort(-(suspicion @ self._regret), kind="stable")[:count].repeat(3)
        suspects = suspicion[most] > 0.1 * suspicion[most].max(1, keepdims=True)
        half = self._rng.random(suspects.shape) < 0.5
        return tasks[most], np.where(suspects, half, self._belief.best)

    def _shares_resolved(self, tasks: Ints, sets: Mask, trial: Mask) -> Floats:
        """The share of the variance of each edit's worth that each candidate would explain."""
        posterior = self._belief.posterior
        unhit, hit = posterior.predict(tasks, sets, trial)
        clear = 1 - np.minimum(posterior.harm.chance(tasks), 0.999) * sets
        spared = clear.prod(1, keepdims=True)
        chances = hit + spared * (unhit - hit)
        mean = chances.mean(1, keepdims=True)
        fall = sets * (spared / clear) * (unhit - hit).mean(1, keepdims=True)
        of_harm = (fall * self._covariance_with_hits(tasks)) ** 2 / self._variance
        of_help = _HELP * chances.var(1, keepdims=True) * self._relevance(tasks, sets)
        shares: Floats = ((of_harm + of_help) / (mean * (1 - mean))).astype(np.float32)
        return shares

    def _covariance_with_hits(self, tasks: Ints) -> Floats:
        """Of each edit's worth with its breaking each task."""
        harm = self._belief.posterior.harm
        ratio = harm.ratio[tasks]
        covariance = np.zeros_like(ratio)
        for rate, share in zip(harm.rates, self._by_rate.T, strict=True):
            covariance += share * rate * ratio / (1 + rate * (ratio - 1))
        return covariance

    def _relevance(self, tasks: Ints, sets: Mask) -> Floats:
        """How far the chains' disagreement on each candidate is about each edit."""
        causes = self._belief.posterior.causes
        together = causes.together(tasks)
        # A run without an edit tells of it too, if the task has been run with it.
        present = sets + np.float32(0.3) * (~sets & self._belief.table.seen[tasks])
        weights = together * present * (self._by_draw.var(1) / self._variance).astype(np.float32)
        relevance: Floats = weights / np.maximum(weights.sum(1, keepdims=True), 0.5)
        return relevance
