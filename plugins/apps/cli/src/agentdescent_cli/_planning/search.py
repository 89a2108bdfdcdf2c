"""How many rollouts and reflections a search makes, and how far it lengthens the artifact.

The counts follow from each optimizer's loop. Where chance decides, such as how many edits are kept,
a figure is drawn from the span that simulated runs showed (tests/benchmarks/estimates.py).
"""

from __future__ import annotations

import math
import random
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from agentdescent import Plan

MODELLED = ("pipeline", "credit", "gepa")
_USUAL_BATCH, _USUAL_ROUNDS = 4, 15
"""What `evolve()` takes if nothing is set."""
_STOPS_EARLY = ("max_seconds", "patience", "target_reward")
_RUNS_OF_A_ROW = 40
"""A search runs out of things to try at about this many rollouts for each row."""
_KEPT = {"pipeline": (0.36, 0.75, 0.4), "credit": (0.55, 0.6, 0.4), "gepa": (0.36, 0.55, 0.4)}
"""Growth is `share * reflections ** power`, give or take a factor of `exp(spread)`."""


def between(rng: random.Random, low: float, high: float) -> float:
    """A draw for which each doubling is as likely as the next."""
    return low * math.pow(high / low, rng.random())


@frozen
class Search:
    """`kept` is the mean growth of the artifact over the run, in what one reflection adds."""

    rollouts: float
    reflections: float
    failures: float
    """In one reflection."""
    kept: float


@frozen
class _Round:
    rollouts: float
    reflections: float
    counted: float
    """The rollouts that count against `max_rollouts`."""
    usual_number: float
    """Of rounds, in a run with no limit."""


class Searches:
    """Draws the searches that a plan could turn into. `limits` is the [run] table."""

    def __init__(self, plan: Plan, limits: Mapping[str, Any], pools_failures: bool) -> None:
        self.optimizer: str = plan.policies["aggregator"]["name"]
        self._options = plan.policies["aggregator"]["options"]
        self._limits, self._pooled, self._pools_failures = limits, plan.pooled, pools_failures
        self._held_out, self._rows = len(plan.held_out), len(plan.train) + len(plan.held_out)
        self._batch = limits.get("proposal_batch", _USUAL_BATCH)
        self._fixed = 2 * len(plan.test) * limits.get("samples", 1)
        self._fixed += 0 if plan.pooled else self._held_out

    def draw(self, rng: random.Random, calls_per_rollout: float, affordable: float) -> Search:
        """`affordable` is the most rollouts that `max_cost` and `max_tokens` could cover."""
        each = self._round(rng)
        paid_for = max(0, affordable - self._fixed) / each.rollouts
        rounds = min(paid_for, self._rounds(rng, each, calls_per_rollout))
        reflections = max(1.0, rounds * each.reflections)
        if self.optimizer == "credit":
            reflections += 12 / self._batch  # the first failures are shown untested
        failures = {"pipeline": self._batch / 2, "gepa": 2}.get(self.optimizer, self._batch)
        share, power, spread = _KEPT.get(self.optimizer, (0.6, 0.6, 0.8))
        if self.optimizer == "credit" and not self._pooled:  # tracing drops an edit at one flip
            share *= 0.6
        kept = share * reflections**power * rng.lognormvariate(0, spread)
        return Search(self._fixed + rounds * each.rollouts, reflections, failures, kept)

    def _round(self, rng: random.Random) -> _Round:
        known = {"pipeline": self._pipeline, "gepa": self._gepa, "credit": self._credit}
        return known.get(self.optimizer, self._any_other)(rng)

    def _pipeline(self, rng: random.Random) -> _Round:
        """Workers sample tasks and verify their edits, and the gate runs every held-out row."""
        workers = self._limits.get("n_workers", 4)
        sampled, asked = workers, float(math.ceil(workers / self._batch))
        if self._batch != _USUAL_BATCH:  # each group goes on until it has that many failures
            sampled = asked * min(self._rows, self._batch * between(rng, 1, 3))
        elif not self._pools_failures:  # each worker that fails asks alone
            asked = workers * between(rng, 0.3, 0.8)
        gated = self._held_out * between(rng, 0.85, 1.3)
        return _Round(sampled * 1.5 + gated, asked, sampled, _USUAL_ROUNDS)

    def _gepa(self, rng: random.Random) -> _Round:
        """Parent and child run a minibatch, and a child that wins runs every held-out row."""
        given = self._batch if self._batch != _USUAL_BATCH else 0
        tried = 2 * max(self._options.get("minibatch_size", 3), given)
        return _Round(tried + self._held_out * between(rng, 0.25, 0.9), 0.8, tried, 50)

    def _credit(self, rng: random.Random) -> _Round:
        """Each worker runs one task, and about one failure is shown for every ten rollouts."""
        workers = self._limits.get("max_concurrency", 8) * 1.5
        shown = between(rng, 0.06, 0.125) if self._pooled else between(rng, 0.05, 0.25)
        return _Round(workers, workers * shown / self._batch, workers, _USUAL_ROUNDS)

    def _any_other(self, rng: random.Random) -> _Round:
        rollouts = between(rng, 0.5, 3) * (self._held_out + 10)
        return _Round(rollouts, between(rng, 1, 10), rollouts / 2, between(rng, 5, 80))

    def _rounds(self, rng: random.Random, each: _Round, calls_per_rollout: float) -> float:
        limits = self._limits
        ends = [
            limits.get("rounds", math.inf),
            self._options.get("iterations") or math.inf,
            limits.get("max_rollouts", math.inf) / each.counted,
        ]
        if "max_calls" in limits:  # a round is begun only if all of it can be paid for
            calls = limits["max_calls"] * rng.uniform(0.93, 1) - self._fixed * calls_per_rollout
            ends.append(max(0, calls) / (each.rollouts * calls_per_rollout + each.reflections))
        if min(ends) == math.inf and not limits.keys() & {"max_cost", "max_tokens", "max_seconds"}:
            ends.append(each.usual_number)
        ends.append(self._rows * _RUNS_OF_A_ROW * rng.lognormvariate(0, 1) / each.rollouts)
        most: float = min(ends)
        return between(rng, 1, most) if most > 1 and limits.keys() & _STOPS_EARLY else most
