"""The engine's side of the `Run` protocol."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar

from attrs import evolve

from agentdescent._abilities.strategies import packed
from agentdescent._calls.scheduler import Future
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import (
    CONSTRAINT,
    AcceptDecision,
    EditEvidence,
    MergeReport,
    Violation,
)
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.errors import ContractError, ProposalRefused, Unmeasured, UnusableReply
from agentdescent._contracts.evidence import Evidence
from agentdescent._contracts.results import Alternative, Decision
from agentdescent._contracts.run import Run
from agentdescent._contracts.seats import AcceptancePolicy
from agentdescent._contracts.tasks import Message, Rollout, Task
from agentdescent._engine.guard import Guard
from agentdescent._engine.held_out import HeldOut
from agentdescent._engine.pool import Pool
from agentdescent._engine.proposer import Proposer
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._engine.stored_edits import parse_replies
from agentdescent._pipeline.gate import decide, measure
from agentdescent._store.evidence import evidence_of, task_of
from agentdescent._store.history import History
from agentdescent._store.ledger import CommitRefused, Ledger
from agentdescent.stats import BetaPosterior

T = TypeVar("T")


class EngineRun(Run):
    def __init__(self, setup: Setup, runtime: Runtime, history: History) -> None:
        settings = setup.settings
        self.pooled = setup.splits.pooled
        self.verifier = (Pool if self.pooled else HeldOut)(setup, runtime)
        self.proposer = Proposer(setup, runtime)
        self.guard = Guard(setup, runtime, self.verifier)
        self.constrained = bool(setup.constraints)
        self.seed = evolve(setup.seed, scorer=self.verifier.eval_fn)
        self.ledger = Ledger(on_commit=history.add)
        self.rng = random.Random(settings.seed)
        self.asynchronous = settings.asynchronous
        self.solved_threshold = settings.solved_threshold
        self.open_ended = settings.open_ended
        self.planned_rounds = settings.rounds
        self.has_reflector = settings.reflector is not None
        self.has_proposer = any((setup.propose, settings.propose_batch, setup.free_propose))
        self.proposal_batch = settings.proposal_batch
        self.explanation: list[EditEvidence] = []
        self.alternatives: dict[str, Alternative] = {}
        self.requested_rollouts = 0
        self.finalizing = False
        self.round_outcomes: Counter[str] = Counter()
        self._runtime, self._history = runtime, history
        self._broker, self._scheduler = runtime.broker, runtime.broker.scheduler
        self._train, self._hopeless = tuple(setup.splits.searched), 0
        if history.versions:
            self.ledger._restore(history.versions, self.seed.with_state({}))
        else:
            self.ledger.register(self.seed)
        if (best := runtime.journal.base_state) is not None:
            self.commit(self.seed.with_state(best), "the best so far, to go on from")
        if self.constrained:
            self.ledger._admit = self.guard.admit

    @property
    def train(self) -> Sequence[Task]:
        if len(hopeless := self._broker.failures.hopeless) > self._hopeless:
            self._hopeless, digest = len(hopeless), self._runtime.tasks.digest
            self._train = tuple(t for t in self._train if digest(t) not in hopeless) or self._train
        return self._train

    @property
    def held_out(self) -> Sequence[Task]:
        return self.verifier.measurable()

    @property
    def slots(self) -> int:
        return int(self._broker.terms["slots"])

    @property
    def calls_left(self) -> float:
        return max(0.0, self._broker.rollouts_left) * self.calls_per_rollout

    @property
    def calls_per_rollout(self) -> float:
        return self._runtime.forecast.calls_per_rollout

    @property
    def can_propose(self) -> bool:
        return not self.proposer.exhausted

    def reserve(self, rollouts: int) -> None:
        self._runtime.forecast.reserved = rollouts

    def score_on(self, tasks: Iterable[Task]) -> None:
        if not isinstance(self.verifier, Pool):
            raise ContractError("score_on() is for a pooled run; this one has a held-out split")
        self.verifier.score_on(tasks)

    def head(self) -> Artifact:
        head: Artifact = self.ledger.snapshot(Ledger.DEV).get(self.seed.id)
        return head

    def rollouts(
        self, artifact: Artifact, tasks: Sequence[Task], *, sample: int = 0
    ) -> Future[list[Rollout]]:
        self.requested_rollouts += len(tasks)
        return self._runtime.rollouts.run(artifact, tasks, sample)

    def outputs(
        self, artifact: Artifact, tasks: Sequence[Task], *, sample: int = 0
    ) -> Future[list[Any]]:
        self.requested_rollouts += len(tasks)
        return self._runtime.rollouts.outputs(artifact, tasks, sample)

    def scores(self, artifact: Artifact) -> Future[list[float]]:
        return self.verifier.rewards(artifact, self.held_out)

    def violation(self, artifact: Artifact) -> Future[Violation | None]:
        return self._begin(self.guard.violation(artifact))

    def metric(
        self, name: str, artifact: Artifact, tasks: Sequence[Task]
    ) -> Future[list[float | None]]:
        return self._begin(self.guard.metric(name, artifact, tasks))

    def known(self, artifact: Artifact, task: Task, *, sample: int = 0) -> Rollout | None:
        return self._runtime.rollouts.known(artifact, task, sample)

    def evidence(self) -> Evidence:
        journal, objects = self._runtime.journal, self._runtime.tasks.by_digest
        tasks = {
            digest: objects.get(digest) or task_of(record)
            for digest, record in journal.tasks.items()
            if record.split != "test"
        }
        answers = journal.inherited | self._broker.known
        parse_replies(self.seed, journal, answers.values())
        return evidence_of(journal, answers.values(), tasks, self._runtime.requests.edits)

    def propose(
        self,
        artifact: Artifact,
        rollouts: Sequence[Rollout],
        *,
        refused: Sequence[tuple[Diff, str]] = (),
    ) -> Future[list[EvidenceCard]]:
        self.guard.check_seed()
        return self._begin(self.proposer.propose(artifact, list(rollouts), refused))

    def edit(self, artifact: Artifact, proposal: str) -> Diff | None:
        return self.proposer.edit(artifact, proposal)

    def ask(
        self, prompt: str | Sequence[Message], *, temperature: float | None = None
    ) -> Future[str | None]:
        self.guard.check_seed()
        return self._begin(_or_none(self.proposer.ask(prompt, temperature)))

    def reflect(
        self, prompt: Callable[[str], str], rollouts: Sequence[Rollout]
    ) -> Future[str | None]:
        self.guard.check_seed()
        return self._begin(self.proposer.reflect(prompt, list(rollouts)))

    def call(self, function: Callable[[Any], Any], label: str) -> Future[Any]:
        self.guard.check_seed()
        return self.proposer.call(function, label)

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
        if self.ledger._admit and artifact.state != self.head().state:
            self.ledger._admit(artifact)  # the head may move while this waits for rollouts
        head = self.head()
        if artifact.state == head.state:
            return head.version
        return self.ledger.commit(artifact, {head.id: head.version}, Ledger.DEV, message)[1]

    def restore(self, artifact: Artifact, message: str) -> None:
        """Go back to a version that has been judged, with no further call."""
        admit, self.ledger._admit = self.ledger._admit, None
        try:
            self.commit(artifact, message)
        finally:
            self.ledger._admit = admit

    def note_refusal(self, refusal: CommitRefused) -> None:
        """Record a refused commit that the optimizer did not catch."""
        reason = refusal.detail
        self.report(MergeReport(self.seed.id, considered=1, reason=reason, category=CONSTRAINT))

    def land(self, gate: AcceptancePolicy, ranked: Iterable[Artifact]) -> None:
        try:
            super().land(gate, ranked)
        finally:
            self.ledger.promote_to_stable(self.seed.id)

    def report(self, report: MergeReport) -> None:
        committed = report.committed_version is not None
        category = str(report.category or ("committed" if committed else "below-threshold"))
        self.round_outcomes[category] += 1
        self._history.add(
            Decision(
                len(self._history.rounds),
                category,
                str(report.reason),
                report.committed_version,
                report.considered,
                float(report.prob_improve),
                self._runtime.forecast.calls,
            )
        )

    def count(self, cause: str, detail: str = "") -> None:
        self._runtime.diagnostics.count(cause, detail)

    def warn(self, text: str) -> None:
        self._runtime.diagnostics.warn(text)

    def explain(self, evidence: Iterable[EditEvidence]) -> None:
        self.explanation = list(evidence)

    def keep_alternative(self, name: str, artifact: Artifact | None, reason: str = "") -> None:
        if not isinstance(name, str) or not name:
            raise ContractError(f"an alternative's name must be text, not {name!r}")
        if artifact is None:
            self.alternatives.pop(name, None)
        elif isinstance(artifact, Artifact):
            state, rendered = packed(artifact.strategy, artifact.state), str(artifact.render())
            self.alternatives[name] = Alternative(state, rendered, str(reason))
        else:
            raise ContractError(f"an alternative must be an Artifact or None, not {artifact!r}")

    def stop(self, reason: str) -> None:
        self._broker.refuse(reason)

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
        try:
            await self.gather([self.scores(base), self.scores(candidate)])
        except Unmeasured:
            if not self.finalizing:
                raise
            # The whole result rests on this gate, so what failed is asked for once more.
            await self.gather([self.scores(base), self.scores(candidate)])
        self._runtime.forecast.gate_is_owed = False
        if violation := await self.guard.violation(candidate):
            return AcceptDecision(False, CONSTRAINT, violation.reason)
        diff = base.diff(candidate)
        ctx = measure(self.ledger, self.verifier, base, candidate, cards, diff, BetaPosterior())
        return decide(gate, ctx)


async def _or_none(reply: Awaitable[str]) -> str | None:
    try:
        return await reply
    except UnusableReply:
        return None
