"""The engine's side of the `Run` protocol, and of the verifier."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any, TypeVar

from attrs import evolve

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import AcceptDecision, EditEvidence, MergeReport
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.errors import (
    ContractError,
    ProposalRefused,
    SearchEnded,
    Unmeasured,
    UnusableReply,
)
from agentdescent._contracts.results import Decision
from agentdescent._contracts.seats import AcceptancePolicy
from agentdescent._contracts.tasks import Message, Rollout, Task
from agentdescent._door.futures import Future
from agentdescent._engine.blueprint import Blueprint
from agentdescent._engine.calls import Calls
from agentdescent._engine.proposer import Proposer
from agentdescent._pipeline.gate import decide, measure
from agentdescent._pipeline.verifier import Verifier
from agentdescent._store.chronicle import Chronicle
from agentdescent._store.ledger import Ledger
from agentdescent.stats import BetaPosterior

T = TypeVar("T")


class _RunVerifier(Verifier):
    def __init__(self, blueprint: Blueprint, calls: Calls) -> None:
        settings = blueprint.settings
        super().__init__(
            lambda artifact, tasks: fmean(self._rewards(artifact, list(tasks)) or [0.0]),
            blueprint.splits.held_out,
            cheap_eval_tasks=settings.cheap_eval_tasks,
            oracle_budget=settings.oracle_budget,
            seed=settings.seed,
            strategy=blueprint.seed.strategy,
        )
        self._calls = calls

    def scores(self, artifact: Any) -> list[float]:
        return self._rewards(artifact, self.held_out)

    def _rewards(self, artifact: Any, tasks: Sequence[Task]) -> list[float]:
        if not isinstance(artifact, Artifact):
            raise ContractError(f"a run scores only the ledger's artifacts, not {artifact!r}")
        with self._calls.door.lock:  # an aggregator may evaluate from threads of its own
            return self._calls.rewards(artifact, tasks).result()


class EngineRun:
    """See `Run`."""

    def __init__(self, blueprint: Blueprint, calls: Calls, chronicle: Chronicle) -> None:
        settings = blueprint.settings
        self.verifier = _RunVerifier(blueprint, calls)
        self.seed = evolve(blueprint.seed, scorer=self.verifier.eval_fn)
        self.ledger = Ledger(on_commit=chronicle.add)
        if chronicle.versions:
            self.ledger._restore(chronicle.versions, self.seed.with_state({}))
        else:
            self.ledger.register(self.seed)
        self.train: Sequence[Task] = tuple(blueprint.splits.train)
        self.held_out: Sequence[Task] = tuple(blueprint.splits.held_out)
        self.rng = random.Random(settings.seed)
        self.asynchronous = settings.asynchronous
        self.solved_threshold = settings.solved_threshold
        self.open_ended = settings.open_ended
        self.planned_rounds = settings.rounds
        self.has_reflector = settings.reflector is not None
        self.has_proposer = any((blueprint.propose, settings.propose_batch, blueprint.free_propose))
        self.proposal_batch = settings.proposal_batch
        self.explanation: list[EditEvidence] = []
        self.requested_rollouts = 0
        self.round_outcomes: Counter[str] = Counter()
        self._calls, self._door, self._chronicle = calls, calls.door, chronicle
        self._scheduler = calls.door.scheduler
        self._proposer = Proposer(blueprint, calls)

    @property
    def slots(self) -> int:
        return int(self._door.terms["slots"])

    @property
    def calls_left(self) -> float:
        return max(0.0, self._door.rollouts_left) * self.calls_per_rollout

    @property
    def calls_per_rollout(self) -> float:
        return self._door.forecast.calls_per_rollout

    def reserve(self, rollouts: int) -> None:
        self._door.reserved = rollouts

    def head(self) -> Artifact:
        head: Artifact = self.ledger.snapshot(Ledger.DEV).get(self.seed.id)
        return head

    def rollouts(
        self, artifact: Artifact, tasks: Sequence[Task], *, sample: int = 0
    ) -> Future[list[Rollout]]:
        self.requested_rollouts += len(tasks)
        return self._calls.rollouts(artifact, tasks, sample)

    def outputs(
        self, artifact: Artifact, tasks: Sequence[Task], *, sample: int = 0
    ) -> Future[list[Any]]:
        self.requested_rollouts += len(tasks)
        return self._calls.outputs(artifact, tasks, sample)

    def scores(self, artifact: Artifact) -> Future[list[float]]:
        return self._calls.rewards(artifact, self.held_out)

    def known(self, artifact: Artifact, task: Task, *, sample: int = 0) -> Rollout | None:
        return self._calls.known(artifact, task, sample)

    def propose(
        self, artifact: Artifact, rollouts: Sequence[Rollout]
    ) -> Future[list[EvidenceCard]]:
        return self._begin(self._proposer.propose(artifact, list(rollouts)))

    def edit(self, artifact: Artifact, proposal: str) -> Diff | None:
        return self._proposer.edit(artifact, proposal)

    def ask(
        self, prompt: str | Sequence[Message], *, temperature: float | None = None
    ) -> Future[str | None]:
        return self._begin(_or_none(self._proposer.ask(prompt, temperature)))

    def reflect(
        self, prompt: Callable[[str], str], rollouts: Sequence[Rollout]
    ) -> Future[str | None]:
        return self._begin(self._proposer.reflect(prompt, list(rollouts)))

    def call(self, function: Callable[[Any], Any], label: str) -> Future[Any]:
        return self._proposer.call(function, label)

    def spawn(self, work: Awaitable[T]) -> Future[T]:
        return self._scheduler.spawn(work)

    def gather(self, works: Iterable[Awaitable[T]]) -> Future[list[T]]:
        return self._scheduler.gather(works)

    def judge(
        self,
        gate: AcceptancePolicy,
        base: Artifact,
        candidate: Artifact,
        cards: Sequence[EvidenceCard] = (),
    ) -> Future[AcceptDecision]:
        return self._begin(self._judge(gate, base, candidate, cards))

    def commit(self, artifact: Artifact, message: str) -> int:
        head = self.head()
        if artifact.state == head.state:
            return head.version
        return self.ledger.commit(artifact, {head.id: head.version}, Ledger.DEV, message)[1]

    def land(self, gate: AcceptancePolicy, ranked: Iterable[Artifact]) -> None:
        for candidate in ranked:
            if candidate.fingerprint == self.seed.fingerprint:
                break
            with suppress(SearchEnded, Unmeasured):
                decision = self.judge(gate, self.seed, candidate).result()
                reason = f"result against seed: {decision.detail}"
                report = MergeReport(self.seed.id, None, considered=1, reason=reason)
                report.category, report.prob_improve = decision.category, decision.p_improve
                if decision.accept:
                    report.accepted = self.seed.diff(candidate)
                    report.committed_version = self.commit(candidate, reason)
                self.report(report)
                if decision.accept:
                    self.ledger.promote_to_stable(self.seed.id)
                    return
        self.commit(self.seed, "no candidate passed the gate against the seed")
        self.ledger.promote_to_stable(self.seed.id)

    def report(self, report: MergeReport) -> None:
        committed = report.committed_version is not None
        category = str(report.category or ("committed" if committed else "below-threshold"))
        self.round_outcomes[category] += 1
        self._chronicle.add(
            Decision(
                len(self._chronicle.rounds),
                category,
                str(report.reason),
                report.committed_version,
                report.considered,
                float(report.prob_improve),
                self._door.forecast.calls,
            )
        )

    def count(self, cause: str, detail: str = "") -> None:
        self._door.count(cause, detail)

    def warn(self, text: str) -> None:
        self._door.warnings[text] = None

    def explain(self, evidence: Iterable[EditEvidence]) -> None:
        self.explanation = list(evidence)

    def stop(self, reason: str) -> None:
        self._door.refuse(reason)

    def _begin(self, work: Awaitable[T]) -> Future[T]:
        return self._scheduler.spawn(work, at_once=True)

    async def _judge(
        self,
        gate: AcceptancePolicy,
        base: Artifact,
        candidate: Artifact,
        cards: Sequence[EvidenceCard],
    ) -> AcceptDecision:
        try:
            candidate.validate()
        except ProposalRefused as refusal:
            return AcceptDecision(False, refusal.cause, refusal.detail)
        await self.gather([self.scores(base), self.scores(candidate)])
        diff = base.diff(candidate)
        ctx = measure(self.ledger, self.verifier, base, candidate, cards, diff, BetaPosterior())
        return decide(gate, ctx)


async def _or_none(reply: Awaitable[str]) -> str | None:
    try:
        return await reply
    except UnusableReply:
        return None
