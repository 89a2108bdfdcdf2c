"""A gate that asks more of candidates far from the stable branch."""

from __future__ import annotations

import math
from typing import Any

from attrs import evolve

from agentdescent import AcceptDecision, ConfigError, MergeContext, hookimpl
from agentdescent_default_acceptance import GateWrapper

__all__ = ["StableDistanceAcceptance"]


class StableDistanceAcceptance(GateWrapper):
    """Refuses what `inner` accepts unless its gain is at least `strength` × its distance.

    The distance is the share of keys on which the candidate and the stable branch differ. The
    gain is `inner`'s `observed_delta`, or the held-out gain where it reports none.
    """

    def __init__(self, inner: Any = None, strength: float = 0.1) -> None:
        if not 0 <= strength < math.inf:
            raise ConfigError(f"strength must be finite and at least 0, not {strength}")
        super().__init__(inner)
        self.strength = strength

    def accept(self, ctx: MergeContext) -> AcceptDecision:
        decision = self.inner.accept(ctx)
        if not decision.accept or ctx.stable_distance <= 0:
            return decision
        gain = decision.observed_delta or ctx.rate(ctx.cand_counts) - ctx.rate(ctx.base_counts)
        price = self.strength * ctx.stable_distance
        if gain >= price or math.isclose(gain, price):
            return decision
        detail = (
            f"gained {gain:+.3f}; being {ctx.stable_distance:.0%} from stable needs {price:.3f}"
        )
        return evolve(decision, accept=False, category="below-threshold", detail=detail)


@hookimpl
def agentdescent_acceptance() -> dict[str, type]:
    return {"stable-distance": StableDistanceAcceptance}
