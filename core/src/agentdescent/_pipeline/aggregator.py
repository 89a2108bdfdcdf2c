"""The seven stages: dedupe, staleness, conflict, fusion, acceptance, commit and promotion."""

from __future__ import annotations

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from agentdescent._abilities.artifacts import ValidatesItself
from agentdescent._abilities.lookup import supports
from agentdescent._abilities.policies import SupportsObserve
from agentdescent._contracts.decisions import (
    AcceptDecision,
    AggregatorConfig,
    MergeContext,
    MergePreview,
    MergeReport,
    StaleAction,
)
from agentdescent._contracts.edits import Diff, EvidenceCard, fuse_diffs
from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.errors import CASConflict, ProposalRefused, Unmeasured
from agentdescent._contracts.seats import install_policy
from agentdescent._pipeline.audit import Audit
from agentdescent._pipeline.gate import decide, measure
from agentdescent._pipeline.inbox import Inbox
from agentdescent._pipeline.trust_region import region_of
from agentdescent._pipeline.verifier import Verifier
from agentdescent._plugins.policies import pair_fusion_with_conflict
from agentdescent._plugins.resolve import choose, resolve
from agentdescent._store.ledger import Ledger
from agentdescent.governance import Layer, layer_of
from agentdescent.stats import BetaPosterior


class Aggregator:
    """Merges workers' cards into one candidate, and commits it if the gate agrees.

    Each policy is a name, a table or an instance, and `default` if left out.
    """

    seats: ClassVar[frozenset[str]] = frozenset({"conflict", "fusion", "acceptance", "promotion"})
    _on_refusal: Callable[[Diff, str, Sequence[Any]], None] | None = None
    """Hears of each refused edit, with a reason that a reflector may see and the edit's tasks."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.step is not Aggregator.step and cls.preview is Aggregator.preview:
            cls.preview = None  # type: ignore[assignment]  # it would describe the wrong step

    def __init__(
        self,
        ledger: Ledger,
        verifier: Verifier,
        audit: Audit,
        config: AggregatorConfig,
        staleness_policy: Any,
        *,
        conflict: Any = None,
        fusion: Any = None,
        acceptance: Any = None,
        promotion: Any = None,
    ) -> None:
        def installed(seat: str, spec: Any, default: str = "default") -> Any:
            return install_policy(
                resolve(seat, default if spec is None else spec), verifier, config
            )

        self.ledger, self.verifier, self.audit, self.config = ledger, verifier, audit, config
        self.staleness_policy = installed("staleness", staleness_policy, "guarded")
        pair = {"fusion": choose("fusion", fusion)}
        if conflict is not None:
            pair["conflict"] = choose("conflict", conflict)
        pair_fusion_with_conflict(pair)
        self.conflict = installed("conflict", pair.get("conflict"))
        self.fusion = installed("fusion", fusion)
        self.acceptance = installed("acceptance", acceptance)
        self.promotion = installed("promotion", promotion)
        self._region = region_of(config)
        self._inbox = Inbox(config)
        self._priors: defaultdict[str, BetaPosterior] = defaultdict(BetaPosterior)

    def ingest(self, card: EvidenceCard) -> None:
        self._inbox.add(card)

    def step(self) -> list[MergeReport]:
        reports = [self._merge(target, cards) for target, cards in self._inbox.take_due().items()]
        if supports(self._region, SupportsObserve):
            for report in reports:
                self._region.observe(report.category)
        for promotion in self.promotion.observe(reports):
            self.ledger.promote_to_stable(promotion.artifact_id)
        return reports

    def finalize(self) -> None:
        for artifact_id in self.ledger.head_version(Ledger.DEV):
            self.ledger.promote_to_stable(artifact_id)

    def preview(self, head: Any, cards: Sequence[EvidenceCard]) -> MergePreview | None:
        """The union of the cards that are fresh enough, which is what the default policies gate."""
        actions = [(card, self._staleness(head, card)) for card in self._dedupe(head, cards)]
        diffs = [card.diff for card, action in actions if action != StaleAction.DISCARD]
        rechecked = [card for card, action in actions if action == StaleAction.REBASE]
        if not diffs:
            return MergePreview(None)
        union = fuse_diffs(diffs)
        if any(diff.contradicts(union) for diff in diffs):  # the conflict policy will choose
            return None
        try:
            return MergePreview(_validated(head.apply(union)), rechecked)
        except ProposalRefused:
            return MergePreview(None, rechecked)

    def _merge(self, target: str, cards: list[EvidenceCard]) -> MergeReport:
        report = MergeReport(target, considered=len(cards))
        try:
            report.category, report.reason = self._run_stages(cards, report)
        except Unmeasured as error:
            report.category, report.reason = "unmeasured", str(error)
        except ProposalRefused as refusal:  # edits that are valid apart, and not together
            report.category, report.reason = refusal.cause, refusal.detail
        return report

    def _run_stages(self, cards: list[EvidenceCard], report: MergeReport) -> tuple[str, str]:
        head = self._head(report.artifact_id)
        if head is None:
            return "unknown-artifact", f"the ledger holds no {report.artifact_id!r}"
        distinct = self._dedupe(head, cards)
        for card in cards if self._on_refusal else ():
            if not self._region.admits(card.diff):
                self._refuse([card], "oversized: it changes too much at once")
        if not distinct:
            return "oversized", "every diff was outside the trust region"
        fresh = [card for card in distinct if self._is_fresh(head, card)]
        report.survived_staleness, report.discarded_stale = len(fresh), len(distinct) - len(fresh)
        if not fresh:
            return "all-stale", "no diff still applied to the head"
        kept, report.conflicts_dropped = self.conflict.resolve(head, fresh)
        if not kept:
            return "all-conflicting", "the conflict policy kept no diff"
        diff, candidate, report.fused = self.fusion.select(head, [card.diff for card in kept])
        try:
            _validated(candidate)
            if isinstance(self.ledger, Ledger) and self.ledger._admit:
                self.ledger._admit(candidate)  # before the gate, which may count what it accepts
        except ProposalRefused as refusal:
            self._refuse(_within(diff, kept), str(refusal))
            raise
        decision = self._accept(head, candidate, kept, diff)
        report.prob_improve = decision.p_improve
        if not decision.accept:
            return decision.category, decision.detail
        report.committed_version = self._commit(head, candidate, diff, decision.detail)
        if report.committed_version is None:
            return "cas-conflict", f"the head moved in each of {self.config.cas_attempts} tries"
        report.accepted = diff
        self._priors[head.id].successes += 2
        return "committed", decision.detail

    def _head(self, artifact_id: str) -> Any:
        return self.ledger.snapshot(Ledger.DEV).get(artifact_id)

    def _dedupe(self, head: Any, cards: Sequence[EvidenceCard]) -> list[EvidenceCard]:
        freshest: dict[str, EvidenceCard] = {}
        for card in cards:
            if self._region.admits(card.diff):
                key = content_digest(card.diff.ops)
                if key not in freshest or _age(head, card) < _age(head, freshest[key]):
                    freshest[key] = card
        return list(freshest.values())

    def _staleness(self, head: Any, card: EvidenceCard) -> Any:
        slow = layer_of(head.id, head.blast_radius) is Layer.L1
        alpha = self.config.alpha_head if slow else self.config.alpha_tail
        return self.staleness_policy.decide(_age(head, card), alpha, card.diff.contract_breaking)

    def _is_fresh(self, head: Any, card: EvidenceCard) -> bool:
        action = self._staleness(head, card)
        if action == StaleAction.REBASE:
            if head.apply(card.diff).evidence_eval(card) >= head.evidence_eval(card):
                return True
            self._refuse([card], "harmful: the tasks that it was written for did worse with it")
        return bool(action == StaleAction.ACCEPT)

    def _accept(
        self, head: Any, candidate: Any, cards: Sequence[EvidenceCard], diff: Diff
    ) -> AcceptDecision:
        prior = self._priors[head.id]
        ctx = measure(self.ledger, self.verifier, head, candidate, cards, diff, prior)
        gain = ctx.rate(ctx.cand_counts) - ctx.rate(ctx.base_counts)
        decision = decide(self.acceptance, ctx)
        if self._vetoed(ctx, gain):
            detail = f"the audit needs a strict held-out gain, and found {gain:+.3f}"
            decision = AcceptDecision(False, "oracle-rejected", detail, decision.p_improve, gain)
        if not decision.accept:
            prior.observe(gain)
            # The gate's own words are not passed on, since they may quote a held-out task.
            rates = f"{ctx.rate(ctx.base_counts):.3f} to {ctx.rate(ctx.cand_counts):.3f}"
            self._refuse(_within(diff, cards), f"gate: the held-out score went from {rates}")
        return decision

    def _refuse(self, cards: Sequence[EvidenceCard], reason: str) -> None:
        if len(cards) > 1:
            reason += f" (it was one of {len(cards)} edits tried together, and may not be at fault)"
        if self._on_refusal:
            for card in cards:
                self._on_refusal(card.diff, reason, card.trajectory_refs)

    def _vetoed(self, ctx: MergeContext, gain: float) -> bool:
        head, cheap_gain = ctx.artifact, ctx.cand_cheap - ctx.base_cheap
        agreed = (gain > 0) == (cheap_gain > 0)
        if gain or cheap_gain:
            self.audit.update_trust(head.id, agreed)
        if not self.audit.force_oracle(head.blast_radius, head.id):
            return False
        self.audit.update_trust(head.id, agreed)
        return gain <= 0

    def _commit(self, head: Any, candidate: Any, diff: Diff, message: str) -> int | None:
        for attempt in range(self.config.cas_attempts):
            if attempt:
                time.sleep(random.Random().uniform(0, self.config.cas_backoff) * 2 ** (attempt - 1))
                head = self._head(head.id)
                candidate = _validated(head.apply(diff))
            with suppress(CASConflict):
                base = {head.id: head.version}
                return self.ledger.commit(candidate, base, Ledger.DEV, message)[1]
        return None


def _validated(candidate: Any) -> Any:
    if supports(candidate, ValidatesItself):
        candidate.validate()
    return candidate


def _within(diff: Diff, cards: Sequence[EvidenceCard]) -> list[EvidenceCard]:
    """The cards that a fusion took. One that rewrote them all is taken to have used them all."""
    return [card for card in cards if card.diff.ops.items() <= diff.ops.items()] or list(cards)


def _age(head: Any, card: EvidenceCard) -> int:
    return int(max(0, head.version - card.base_version.get(head.id, 0)))
