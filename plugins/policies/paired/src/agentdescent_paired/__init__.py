"""A task-by-task gate that bounds the risk of a false commit over a whole run."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean
from typing import Any

from agentdescent import (
    AcceptDecision,
    ConfigError,
    ContractError,
    MergeContext,
    Verifier,
    hookimpl,
)
from agentdescent.abilities import HasFingerprint, HasHeldOut, declared
from agentdescent_paired._sign_flip import chance_of_gain

__all__ = ["PairedAcceptance"]


class PairedAcceptance:
    """Commits a gain only if chance would rarely give it, task by task.

    Over a whole run, the chance of committing any candidate that is no better than its base is at
    most `risk`. The k-th comparison may spend `risk` × (1/√k − 1/√(k+1)), and these sum to `risk`
    however long the run. A commit hands its share on to the next comparison.

    Repeating a comparison spends no risk and gives the same answer. A candidate that was reached
    from the base by a chain of commits is accepted without a new test. The bound assumes
    independent held-out tasks, and candidates that were not chosen by their held-out scores.
    """

    def __init__(self, risk: float = 0.05) -> None:
        if not 0 < risk < 1:
            raise ConfigError(f"risk must be between 0 and 1, not {risk}")
        self.risk = risk
        self._start_run()

    def bind(self, verifier: Verifier) -> None:
        """Reset the risk spent, and refuse a held-out set that is too small to show any gain."""
        least = math.ceil(-math.log2(self._share(1)))
        if 0 < (tasks := len(declared(verifier, HasHeldOut, ()))) < least:
            raise ConfigError(
                f"the paired gate needs at least {least} held-out tasks to commit at a risk of "
                f"{self.risk:g}, and has {tasks}; hold out more, or use another gate"
            )
        self._start_run()

    def accept(self, ctx: MergeContext) -> AcceptDecision:
        if not 0 < len(ctx.base_scores) == len(ctx.cand_scores):
            raise ContractError("the paired gate needs base_scores and cand_scores, task by task")
        base, candidate = _key(ctx.artifact, ctx.base_scores), _key(ctx.candidate, ctx.cand_scores)
        known = self._decisions.get((base, candidate))
        if known is None or (not known.accept and base in self._beaten[candidate]):
            self._decisions[base, candidate] = self._compare(ctx, base, candidate)
        return self._decisions[base, candidate]

    def _start_run(self) -> None:
        self._tests = 0
        self._handed_on = 0.0
        self._decisions: dict[tuple[Hashable, Hashable], AcceptDecision] = {}
        self._beaten: defaultdict[Hashable, set[Hashable]] = defaultdict(set)

    def _share(self, k: int) -> float:
        return self.risk * (1 / math.sqrt(k) - 1 / math.sqrt(k + 1))

    def _compare(self, ctx: MergeContext, base: Hashable, candidate: Hashable) -> AcceptDecision:
        gains = [new - old for old, new in zip(ctx.base_scores, ctx.cand_scores, strict=True)]
        gain, p = fmean(gains), chance_of_gain(gains)
        tally = f"{sum(g > 0 for g in gains)} tasks better and {sum(g < 0 for g in gains)} worse"
        if base in self._beaten[candidate]:
            return AcceptDecision(True, "committed", f"{tally}, proven step by step", 1 - p, gain)
        self._tests += 1
        level = self._share(self._tests) + self._handed_on
        better = p <= level and gain > 0
        self._handed_on = level if better else 0.0
        if better:
            self._beaten[candidate] |= {base, *self._beaten[base]}
        detail = f"{tally}, p = {p:.2g} against a level of {level:.2g}"
        category = "committed" if better else "below-threshold"
        return AcceptDecision(better, category, detail, 1 - p, gain)


def _key(artifact: Any, scores: Sequence[float]) -> Hashable:
    return declared(artifact, HasFingerprint), tuple(scores)


@hookimpl
def agentdescent_acceptance() -> dict[str, type]:
    return {"paired": PairedAcceptance}
