"""Which edits break which tasks, by Gibbs sampling.

Each edit breaks each task with a chance of its own, its rate. A row is hit if any of its edits
breaks its task. So one pass clears many edits at once, and a few failures single one out.
"""

from __future__ import annotations

import numpy as np

from agentdescent_credit._model import priors
from agentdescent_credit._model.arrays import (
    TINY,
    Floats,
    Ints,
    Mask,
    draw,
    grown,
    normalized,
    softmax,
)
from agentdescent_credit._model.table import Table

_SLOTS = 3
"""The most edits that break one task."""
_NONE = -1
_ADDS = np.array([1, 0.3, 0.3, 0])
"""The chance of proposing one culprit more, and not one fewer, by how many there are."""
_BLAME, _MOST_BLAME, _MOST_LOG_ODDS = 1.5, 8, 20


class Harm:
    def __init__(self, tasks: int, chains: int, rng: np.random.Generator) -> None:
        small = np.array(list(priors.SMALL_RATES)) / max(tasks, 100)
        self.rates: Floats = np.array([*small, *priors.LARGE_RATES], np.float32)
        self.large: Mask = np.arange(len(self.rates)) >= len(small)
        self.likelihood: Floats = np.ones((chains, 0, len(self.rates)))
        """Of each rate, by chain and edit."""
        self.ratio: Floats = np.ones((0, 0), np.float32)
        """The likelihood ratio that each task is broken by each edit, over all the chains."""
        self.culprits: Ints = np.zeros((0, chains, _SLOTS), int)
        self._rng, self._turn = rng, 0

    def prior(self, harmful: float) -> Floats:
        """The shares of the rates, if this share of edits is harmful."""
        shares = np.array([*priors.SMALL_RATES.values(), *priors.LARGE_RATES.values()])
        shares *= np.where(self.large, harmful, 1 - harmful)
        return shares

    def chance(self, tasks: Ints) -> Floats:
        """That each edit breaks each of these tasks."""
        odds = self._mean_rate * self.ratio[tasks]
        return odds / (1 + odds)

    def grow(self, table: Table) -> None:
        (tasks, edits), chains = table.seen.shape, len(self.likelihood)
        self.culprits = grown(self.culprits, (tasks, chains, _SLOTS), _NONE)
        self.ratio = grown(self.ratio, (tasks, edits), 1)
        self.likelihood = grown(self.likelihood, (chains, edits, len(self.rates)), 1)

    def draw_rates(self, prior: Floats) -> None:
        """`prior` is by chain, edit and rate."""
        posterior = normalized(self.likelihood * prior)
        rate = self.rates[draw(posterior, self._rng)]
        self._odds: Floats = rate / (1 - rate)
        self._mean_rate: Floats = (posterior.mean(0) @ self.rates).astype(np.float32)

    def propose(self, table: Table) -> tuple[Ints, Floats]:
        """Other culprits, with one more or one fewer for each task and chain.

        Also returns the log of the Metropolis-Hastings ratio, but for the likelihood.
        """
        rng, proposed = self._rng, self.culprits.copy()
        held = proposed != _NONE
        count = held.sum(-1)
        if not self._odds.size:
            return proposed, np.zeros(count.shape)
        # The edits that stand in a task's failures, and not in its passes, are tried most.
        blame = table.by_task(table.included * (_BLAME * (1 - 2 * table.score))[:, None])
        blame = np.exp(np.clip(blame, -_MOST_BLAME, _MOST_BLAME))
        weights = blame * table.seen
        added = np.stack([draw(weights * odds, rng) for odds in self._odds], 1)
        adds = rng.random(count.shape) < _ADDS[count]
        slot = np.argmax(rng.random(held.shape) + (held != adds[..., None]), -1)[..., None]
        edit = np.where(adds, added, np.take_along_axis(proposed, slot, -1)[..., 0])
        fewer = count - ~adds
        ratio = weights @ self._odds.T / np.take_along_axis(blame, edit, 1)
        ratio *= (1 - _ADDS[fewer + 1]) / ((fewer + 1) * _ADDS[fewer])
        ratio[adds & (proposed == edit[..., None]).any(-1)] = 0
        np.put_along_axis(proposed, slot, np.where(adds, edit, _NONE)[..., None], -1)
        return proposed, np.where(adds, 1, -1) * np.log(ratio + TINY)

    def draw_culprits(self, table: Table, evidence: Floats) -> None:
        """`evidence` is the log likelihood ratio of a hit, by row and chain."""
        if not self._odds.size:
            return
        self._turn += 1
        totals = np.zeros(self.likelihood.shape)
        for tasks, rows, real in table.blocks(self._odds.size // 4):
            block = _Block(table.included[rows] & real[..., None], evidence[rows])
            culprits, odds = self.culprits[tasks], self._odds * table.seen[tasks, None]
            for slot in (self._turn + np.arange(_SLOTS - 1)) % _SLOTS:
                culprits[..., slot] = _NONE
                culprits[..., slot] = block.draw_one_more(culprits, odds, self._rng)
            self.culprits[tasks] = culprits
            ratios = block.ratios(culprits)
            # The chains' mean belief in each hit, with its prior divided out.
            missed = 1 / (1 + self._mean_rate * ratios)
            self.ratio[tasks] = (ratios * missed).sum(1) / missed.sum(1)
            ratios -= 1
            for index, rate in enumerate(self.rates):
                totals[..., index] += np.log(1 + rate * ratios).sum(0)
        self.likelihood = softmax(totals) + TINY


def spared_by(culprits: Ints, table: Table) -> Mask:
    """By row and chain: whether the row holds none of its task's culprits."""
    culprits = culprits[table.task]
    hits = culprits != _NONE
    hits[hits] = table.included[np.nonzero(hits)[0], culprits[hits]]
    spared: Mask = ~hits.any(-1)
    return spared


class _Block:
    """The rows of some tasks. Its results are by task, chain and edit."""

    def __init__(self, included: Mask, evidence: Floats) -> None:
        self._included, self._evidence = included.astype(np.float32), evidence.transpose(0, 2, 1)
        # The last column stands for `_NONE`.
        padded = np.concatenate([included, np.zeros_like(included[..., :1])], -1)
        self._holds, self._tasks = (
            padded.transpose(0, 2, 1),
            np.arange(len(included))[:, None, None],
        )

    def draw_one_more(self, culprits: Ints, odds: Floats, rng: np.random.Generator) -> Ints:
        spared = ~self._holds[self._tasks, culprits].any(2)
        weights = odds * _exp((self._evidence * spared) @ self._included)
        weights = np.concatenate([weights, weights[..., :1]], -1)
        np.put_along_axis(weights, culprits, 0, -1)
        weights[..., _NONE] = (culprits == _NONE).sum(-1)
        drawn = draw(weights, rng)
        return np.where(drawn == odds.shape[-1], _NONE, drawn)

    def ratios(self, culprits: Ints) -> Floats:
        """The likelihood ratio that each edit is a culprit, given the other culprits."""
        hits = self._holds[self._tasks, culprits]
        count = hits.sum(2)
        logs = (self._evidence * (count == 0)) @ self._included
        alone = np.einsum("tcsr,tcr->tcs", hits, self._evidence * (count == 1))
        held = np.nonzero(culprits != _NONE)
        logs[held[0], held[1], culprits[held]] = alone[held]
        return _exp(logs)


def _exp(logs: Floats) -> Floats:
    ratios: Floats = np.exp(np.clip(logs, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
    return ratios
