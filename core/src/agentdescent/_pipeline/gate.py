"""Puts a candidate to an acceptance policy."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from statistics import fmean
from typing import Any

from attrs import evolve

from agentdescent._abilities.artifacts import HasState
from agentdescent._abilities.lookup import declared
from agentdescent._contracts.decisions import AcceptDecision, Counts, MergeContext
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.errors import (
    BackendError,
    ContractError,
    LedgerError,
    PolicyUnboundError,
    Unmeasured,
)
from agentdescent._contracts.seats import AcceptancePolicy
from agentdescent._pipeline.verifier import Verifier
from agentdescent._plugins.describe import origin
from agentdescent._store.ledger import Ledger
from agentdescent.stats import BetaPosterior


def measure(
    ledger: Ledger,
    verifier: Verifier,
    base: Any,
    candidate: Any,
    cards: Sequence[EvidenceCard],
    diff: Diff,
    prior: BetaPosterior,
) -> MergeContext:
    """Score both artifacts on the full held-out set. The cheap scores then cost nothing."""
    base_scores, cand_scores = verifier.scores(base), verifier.scores(candidate)
    return MergeContext(
        base,
        candidate,
        list(cards),
        _counts(base_scores),
        _counts(cand_scores),
        diff,
        base_cheap=verifier.cheap_eval(base),
        cand_cheap=verifier.cheap_eval(candidate),
        prior=evolve(prior),
        stable_distance=_distance(candidate, ledger.snapshot(Ledger.STABLE).get(base.id)),
        base_scores=base_scores,
        cand_scores=cand_scores,
    )


def decide(gate: AcceptancePolicy, ctx: MergeContext) -> AcceptDecision:
    """A gate's decision, with its category and detail filled in. A faulty gate is named."""
    try:
        decision = gate.accept(ctx)
    except (BackendError, LedgerError, PolicyUnboundError, Unmeasured):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ContractError(f"the gate {origin(gate)} raised {cause}") from error
    if not _well_formed(decision):
        raise ContractError(f"the gate {origin(gate)} returned {decision!r}, not an AcceptDecision")
    rates = f"held-out {ctx.rate(ctx.base_counts):.3f} -> {ctx.rate(ctx.cand_counts):.3f}"
    # A wrapper that turns down its inner gate's verdict may leave that verdict's category on it.
    refusal = "" if decision.category == "committed" else decision.category
    category = "committed" if decision.accept else refusal or "below-threshold"
    return evolve(decision, category=category, detail=decision.detail or rates)


def _well_formed(decision: Any) -> bool:
    return (
        isinstance(decision, AcceptDecision)
        and decision.accept in (True, False)
        and all(isinstance(text or "", str) for text in (decision.category, decision.detail))
        and isinstance(decision.p_improve, Real)
    )


def _counts(scores: Sequence[float]) -> Counts:
    mean = fmean(scores)
    return mean * len(scores), (1 - mean) * len(scores)


def _distance(candidate: Any, stable: Any) -> float:
    ours, theirs = declared(candidate, HasState, {}), declared(stable, HasState, {})
    keys = ours.keys() | theirs.keys()
    return sum(ours.get(key) != theirs.get(key) for key in keys) / max(1, len(keys))
