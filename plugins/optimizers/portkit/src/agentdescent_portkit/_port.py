"""The base of every port."""

import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from math import fsum
from typing import Any, ClassVar

from attrs import define, field, fields_dict

from agentdescent import (
    AcceptDecision,
    AggregatorConfig,
    Artifact,
    Audit,
    ConfigError,
    Diff,
    EvidenceCard,
    Ledger,
    MergeContext,
    MergeReport,
    ProposalRefused,
    Rollout,
    Run,
    SearchEnded,
    Task,
    Unmeasured,
    Verifier,
    install_policy,
    resolve,
)
from agentdescent_portkit._evidence import scored_artifacts, untried_edits
from agentdescent_portkit._options import option
from agentdescent_portkit._pool import Member, Pool
from agentdescent_portkit._proposals import combine, restated

_DEFAULT_PROPOSAL_BATCH = 4


@define(eq=False, slots=False)
class Port(ABC):
    """A sequential search as an aggregator: one iteration a round, its rollouts in parallel.

    A subclass is an attrs class whose `option` fields are its config keys. It writes `iterate`,
    and overrides `admit` and `parent` where the method has rules of its own. Those two also serve
    cards that are ingested by hand, with no run, so they must not use `self.run`.

    Args:
        acceptance: The gate that the result must pass, once, against the seed.
        iterations: Stop after this many. Left unset, `default_iterations` applies unless the
            run has a budget or `rounds`.
    """

    seats: ClassVar[frozenset[str]] = frozenset({"acceptance"})
    workers: ClassVar[int] = 1
    own_limit: ClassVar[bool] = True
    batch_option: ClassVar[str | None] = None
    """The option that says how many tasks a proposal is written from. `proposal_batch` sets it."""

    ledger: Ledger
    verifier: Verifier
    audit: Audit
    config: AggregatorConfig
    staleness_policy: Any
    acceptance: Any = option(None)
    iterations: int | None = option(None, least=1)

    run: Run = field(init=False, repr=False)
    rng: random.Random = field(init=False, factory=lambda: random.Random(0))
    pool: Pool = field(init=False, factory=Pool)
    iteration: int = field(init=False, default=0)
    _attached: bool = field(init=False, default=False)
    _inbox: deque[EvidenceCard] = field(init=False, factory=deque)
    _reports: list[MergeReport] = field(init=False, factory=list)
    _untried: deque[tuple[Artifact, Diff, list[Task]]] = field(init=False, factory=deque)
    _barred: dict[str, str] = field(init=False, factory=dict)
    """Why each member that was found to break a constraint does so, by its fingerprint."""
    _past_heads: dict[int, Artifact] = field(init=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        gate = resolve("acceptance", "default" if self.acceptance is None else self.acceptance)
        self.acceptance = install_policy(gate, self.verifier, self.config)

    # The method

    @property
    @abstractmethod
    def default_iterations(self) -> int:
        """The method's own count of iterations."""

    @abstractmethod
    async def iterate(self) -> None:
        """One iteration. `self.iteration` counts from 1, and the seed is `self.pool[0]`."""

    def admit(self, parent: Member, child: Artifact, scores: Sequence[float]) -> AcceptDecision:
        """The admission rule, which adds to the pool. By default it keeps every child."""
        member = self.pool.add(child, scores, parent)
        return AcceptDecision(True, detail=f"held-out {parent.mean:.3f} -> {member.mean:.3f}")

    def admit_card(self, parent: Member, child: Artifact, card: EvidenceCard) -> AcceptDecision:
        """`admit` for a card ingested by hand. Override it to use the card's evidence."""
        return self.admit(parent, child, self.verifier.scores(child))

    def parent(self) -> Member:
        """The parent rule. By default it is the best member."""
        return self.ranked()[0]

    def ranked(self) -> list[Member]:
        """The members that may be the result, best first."""
        ranked = self.pool.ranked()
        if not self._barred:
            return ranked
        return [member for member in ranked if member.artifact.fingerprint not in self._barred]

    # For `iterate`

    def prompts_for(self, strategy: type) -> bool:
        """Whether the port's own prompts apply: its own strategy, and no other proposer."""
        return isinstance(self.run.seed.strategy, strategy) and not self.run.has_proposer

    def refuse_without_prompts(self, strategy: type, *options: str) -> None:
        """For `attach`: refuse options that only the port's own prompts use, if they are idle."""
        needed = (
            f"{type(self).__name__}'s own prompts, which a run uses if it has a reflector and "
            "neither a proposer nor another strategy"
        )
        self.refuse_unless(self.prompts_for(strategy), needed, *options)

    def refuse_unless(self, met: bool, needed: str, *options: str) -> None:
        """Refuse these options, if set, when what they need is not met."""
        for name in () if met else options:
            if getattr(self, name) != fields_dict(type(self))[name].default:
                raise ConfigError(f"option {name!r} has no effect without {needed}")

    def training_sample(self, size: int) -> list[Task]:
        """This many training tasks at random, or all of them if there are fewer."""
        return self.rng.sample(self.run.train, min(size, len(self.run.train)))

    def failures(self, rollouts: Sequence[Rollout]) -> list[Rollout]:
        """The rollouts below the run's `solved_threshold`."""
        return [rollout for rollout in rollouts if rollout.reward < self.run.solved_threshold]

    def choose_parent(self) -> Member:
        """Apply the parent rule, and make that state the head unless it breaks a constraint."""
        parent = self.parent()
        if self._breaks_a_constraint(parent.artifact):
            return parent
        name, reason = parent.artifact.id, f"parent: candidate {parent.index} ({parent.mean:.3f})"
        before, after = self._head(name).version, self.move_head(parent.artifact, reason)
        if after != before and self._attached:  # the report keeps the head from passing as the best
            self._reports.append(
                MergeReport(
                    name, committed_version=after, reason=reason, category="population-select"
                )
            )
        return parent

    async def propose(self, parent: Artifact, rollouts: Sequence[Rollout]) -> Artifact | None:
        """One child from what the run's own proposer makes of these training rollouts."""
        return combine(parent, await self.run.propose(parent, rollouts), self.run.count)

    async def offer(self, parent: Member, child: Artifact) -> AcceptDecision:
        """Score a child on the held-out tasks, put it to `admit`, and `record` the decision.

        A child that breaks a constraint is refused before `admit` sees it.
        """
        scores = await self.run.scores(child)
        decision = await self.constraint_refusal(child) or self.admit(parent, child, scores)
        self.record(parent.artifact, child, decision)
        return decision

    async def constraint_refusal(self, child: Artifact) -> AcceptDecision | None:
        """The decision on a child that breaks one of the run's constraints, if it does."""
        violation = await self.run.violation(child) if self.run.constrained else None
        return AcceptDecision(False, "constraint", violation.reason) if violation else None

    def record(self, parent: Artifact, child: Artifact, decision: AcceptDecision) -> None:
        """Report a decision. An accepted child that now leads is `committed`, others `admitted`."""
        report = MergeReport(child.id, considered=1, survived_staleness=1, reason=decision.detail)
        report.category = "admitted" if decision.accept else decision.category
        leads = decision.accept and self.ranked()[0].artifact is child
        if leads and (reason := self._breaks_a_constraint(child)):
            report.category, report.reason = "constraint", reason
        elif leads:
            report.accepted, report.category = parent.diff(child), "committed"
            report.committed_version = self.move_head(child, decision.detail)
        self._reports.append(report)

    def move_head(self, artifact: Artifact, message: str) -> int:
        """Make this exact state the head, ungated, and return its version."""
        head = self._head(artifact.id)
        if head.state == artifact.state:
            return head.version
        if self._attached:
            return self.run.commit(artifact, message)
        return self.ledger.commit(artifact, {head.id: head.version}, Ledger.DEV, message)[1]

    # For the engine

    def attach(self, run: Run) -> None:
        self.run, self.rng, self._attached = run, run.rng, True
        if run.proposal_batch != _DEFAULT_PROPOSAL_BATCH:
            self._take_proposal_batch(run.proposal_batch)

    async def work(self, worker: int) -> None:
        if not self.pool:
            self.pool.add(self.run.seed, await self.run.scores(self.run.seed))
            await self._admit_stored_candidates()
        while self._untried:
            await self._try_stored_edit(*self._untried.popleft())
        self.iteration += 1
        limit = self.iterations or (None if self.run.open_ended else self.default_iterations)
        if limit is not None and self.iteration >= limit:
            self.run.stop("rounds")
        await self.iterate()

    def ingest(self, card: EvidenceCard) -> None:
        self._inbox.append(card)

    def step(self) -> list[MergeReport]:
        if cards := [self._inbox.popleft() for _ in range(len(self._inbox))]:
            self._take(cards)
        reports, self._reports = self._reports, []
        return reports

    def finalize(self) -> None:
        ranked = self.ranked() if self.pool else []
        if self._attached:
            while self._reports:  # of a round that was cut short
                self.run.report(self._reports.pop(0))
            self.run.land(self.acceptance, [member.artifact for member in ranked])
        elif ranked:
            result = next(filter(self._passes_gate, ranked), self.pool[0]).artifact
            self.move_head(result, "the best candidate that passes the gate")
            self.ledger.promote_to_stable(result.id)

    def _take_proposal_batch(self, size: int) -> None:
        unmet = f"proposal_batch={size} does not decide how many tasks a proposal is written from"
        if (name := self.batch_option) is None:
            self.run.warn(f"{unmet}: this method has its own rule")
        elif getattr(self, name) in (size, fields_dict(type(self))[name].default):
            setattr(self, name, size)
        else:
            self.run.warn(f"{unmet}: the option {name} does")

    def _breaks_a_constraint(self, artifact: Artifact) -> str | None:
        """For a member that came into the pool by another way than `offer`."""
        if not (self._attached and self.run.constrained):
            return None
        if violation := self.run.violation(artifact).result():
            self._barred[artifact.fingerprint] = violation.reason
        return self._barred.get(artifact.fingerprint)

    async def _admit_stored_candidates(self) -> None:
        """After a restart or a reuse, offer the pool each artifact with most held-out scores."""
        run, evidence = self.run, self.run.evidence()
        self._untried.extend(untried_edits(run, evidence))
        members = {run.seed.fingerprint: self.pool[0]}
        for fingerprint, stored in scored_artifacts(run, evidence):
            if fingerprint not in members:
                child, size = run.seed.with_state(stored.state), len(self.pool)
                with suppress(Unmeasured, SearchEnded):  # the others may need no call
                    scores = await run.scores(child)
                    self.admit(members.get(stored.parent or "", self.pool[0]), child, scores)
                if len(self.pool) > size:
                    members[fingerprint] = self.pool[-1]

    async def _try_stored_edit(self, shown: Artifact, diff: Diff, tasks: list[Task]) -> None:
        """It goes on the best member if that has the text which it changes, and must first help."""
        parent = self.ranked()[0]
        base = parent.artifact
        if any(base.state.get(key) != shown.state.get(key) for key in diff.ops):
            parent, base = self.pool.find(shown) or self.pool[0], shown
        child = restated(self.run, base, base.apply(diff).state)
        if child is None or self.pool.find(child):
            return
        before, after = await self.run.gather(self.run.rollouts(a, tasks) for a in (base, child))
        if not tasks or fsum(r.reward for r in after) > fsum(r.reward for r in before):
            await self.offer(parent, child)

    # Cards ingested by hand

    def _take(self, cards: Sequence[EvidenceCard]) -> None:
        """Offer each card as a child of the head that it was written against."""
        heads = self.ledger.snapshot(Ledger.DEV)
        for card in cards:
            head = heads.get(target := card.diff.target)
            if head is None or (self.pool and self.pool[0].artifact.id != target):
                reason = f"this search does not hold {target!r}"
                self._reports.append(
                    MergeReport(target, considered=1, reason=reason, category="unknown-artifact")
                )
                continue
            self._past_heads[head.version] = head
            base = self._past_heads.get(card.base_version.get(target, head.version), head)
            parent = self.pool.find(base) or self.pool.add(base, self.verifier.scores(base))
            child = base.apply(card.diff)
            try:
                child.validate()
            except ProposalRefused as refusal:
                self.record(base, child, AcceptDecision(False, refusal.cause, refusal.detail))
            else:
                self.record(base, child, self.admit_card(parent, child, card))
        if self.pool:
            self.choose_parent()

    def _head(self, artifact_id: str) -> Artifact:
        head: Artifact = self.ledger.snapshot(Ledger.DEV).get(artifact_id)
        return head

    def _passes_gate(self, member: Member) -> bool:
        seed = self.pool[0]
        context = comparison(seed.artifact, member.artifact, seed.scores, member.scores)
        return member is seed or bool(self.acceptance.accept(context).accept)


def comparison(
    base: Artifact,
    candidate: Artifact,
    base_scores: Sequence[float],
    scores: Sequence[float],
    cards: Sequence[EvidenceCard] = (),
) -> MergeContext:
    """What a gate is told about two artifacts whose held-out scores are known."""
    return MergeContext(
        base,
        candidate,
        cards,
        (sum(base_scores), len(base_scores) - sum(base_scores)),
        (sum(scores), len(scores) - sum(scores)),
        base.diff(candidate),
        base_scores=base_scores,
        cand_scores=scores,
    )
