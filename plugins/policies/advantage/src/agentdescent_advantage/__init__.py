"""Acceptance and conflict policies that weigh a rollout's group advantage."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from attrs import evolve

from agentdescent import (
    AcceptDecision,
    BetaPosterior,
    ConfigError,
    ConflictPolicy,
    EvidenceCard,
    MergeContext,
    PolicyWrapper,
    hookimpl,
    resolve,
)
from agentdescent_default_acceptance import GateWrapper
from agentdescent_default_conflict import DefaultConflict, settle

__all__ = ["AdvantageAcceptance", "AdvantageConflict"]


class AdvantageAcceptance(GateWrapper):
    """Shifts the candidate's prior by its cards' mean advantage, and lets `inner` decide.

    `strength` is how many held-out tasks one standard deviation of advantage is worth. The shift
    reaches `inner` as `candidate_prior`, so it moves only a gate that reads a prior.
    """

    def __init__(self, inner: Any = None, strength: float = 1.0) -> None:
        if not 0 <= strength < math.inf:
            raise ConfigError(f"strength must be finite and at least 0, not {strength}")
        super().__init__(inner)
        self.strength = strength

    def accept(self, ctx: MergeContext) -> AcceptDecision:
        advantages = [card.advantage for card in ctx.cards if card.advantage is not None]
        if not advantages:
            return self.inner.accept(ctx)
        shift = self.strength * fmean(advantages)
        prior = ctx.candidate_prior or ctx.prior or BetaPosterior()
        shifted = BetaPosterior(prior.successes + max(0, shift), prior.failures + max(0, -shift))
        return self.inner.accept(evolve(ctx, candidate_prior=shifted))


class AdvantageConflict(PolicyWrapper):
    """Settles a contradiction for the card whose advantage is higher by `margin`, at no cost.

    `inner` decides any other pair. If it keeps both or neither, the earlier card stays.
    """

    inner: ConflictPolicy

    def __init__(self, inner: Any = None, margin: float = 0.5) -> None:
        if not margin >= 0:
            raise ConfigError(f"margin must be at least 0, not {margin}")
        self.inner = DefaultConflict() if inner is None else resolve("conflict", inner)
        if isinstance(self.inner, type) or not isinstance(self.inner, ConflictPolicy):
            raise ConfigError(f"inner must be a conflict policy, not {inner!r}")
        self.margin = margin

    def resolve(
        self, artifact: Any, cards: Sequence[EvidenceCard]
    ) -> tuple[list[EvidenceCard], int]:
        def evicts(arrival: EvidenceCard, incumbent: EvidenceCard) -> bool:
            if arrival.advantage is not None and incumbent.advantage is not None:
                lead = arrival.advantage - incumbent.advantage
                if lead and abs(lead) >= self.margin:
                    return lead > 0
            kept, _ = self.inner.resolve(artifact, [incumbent, arrival])
            return [card.diff for card in kept] == [arrival.diff]

        return settle(cards, evicts)


@hookimpl
def agentdescent_acceptance() -> dict[str, type]:
    return {"advantage": AdvantageAcceptance}


@hookimpl
def agentdescent_conflict() -> dict[str, type]:
    return {"advantage": AdvantageConflict}
