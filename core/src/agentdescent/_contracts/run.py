"""What an optimizer gets from `attach(run)`."""

from __future__ import annotations

import random
from collections.abc import Awaitable, Callable, Generator, Iterable, Sequence
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import AcceptDecision, EditEvidence, MergeReport, Violation
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.errors import SearchEnded, Unmeasured
from agentdescent._contracts.evidence import Evidence
from agentdescent._contracts.seats import AcceptancePolicy
from agentdescent._contracts.tasks import Message, Rollout, Task

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Pending(Protocol[T_co]):
    """Work that has begun. `await` it in a coroutine, or block on `result()` anywhere."""

    def __await__(self) -> Generator[Any, None, T_co]: ...
    def result(self) -> T_co: ...
    def done(self) -> bool: ...


class BasicRun(Protocol):
    """All that an optimizer needs: tasks, what is known, ways to learn more, and a way to commit.

    Coroutines run on one thread under the engine's scheduler, not asyncio's, so they need no
    locks and may await only what this protocol returns. A resumed run replays them: draw
    randomness from `rng` and never read a clock.

    Work that the budget cannot cover never starts: it raises `SearchEnded`, and the engine calls
    `finalize()`. A call that failed on every attempt raises `Unmeasured`; left uncaught, that
    ends one `work` or `step()` only.
    """

    seed: Artifact
    """The artifact that the run began with. It is scored on the held-out tasks before any work."""
    rng: random.Random

    @property
    def train(self) -> Sequence[Task]:
        """The training tasks, less any that have gone unmeasured several times running.

        In a pooled run they are all the tasks but the test's.
        """

    @property
    def held_out(self) -> Sequence[Task]:
        """The gate's tasks, less any that could not be measured under the seed.

        In a pooled run they are the part of `train` on which the seed and the head are scored.
        """

    def evidence(self) -> Evidence:
        """Every rollout and proposal that the search knows of, at no cost.

        In `attach` it is empty, unless the run has changed too much to be replayed. It then holds
        all that was paid for before, from which an optimizer can rebuild its state.
        """

    def rollouts(
        self, artifact: Artifact, tasks: Sequence[Task], *, sample: int = 0
    ) -> Pending[list[Rollout]]:
        """Run and score tasks in parallel. Known results are free; another `sample` asks anew."""

    def propose(
        self,
        artifact: Artifact,
        rollouts: Sequence[Rollout],
        *,
        refused: Sequence[tuple[Diff, str]] = (),
    ) -> Pending[list[EvidenceCard]]:
        """Ask the run's proposer about training rollouts, `proposal_batch` to a call.

        Each card's `trajectory_refs` are the tasks that it was written for. Proposals that are
        refused or change nothing are counted and left out. A reflector is also shown the `refused`
        edits, each with its reason, the most relevant first.
        """

    def judge(
        self,
        gate: AcceptancePolicy,
        base: Artifact,
        candidate: Artifact,
        cards: Sequence[EvidenceCard] = (),
    ) -> Pending[AcceptDecision]:
        """Score both on the full held-out set, and ask a gate that `install_policy` has set up.

        A candidate that breaks a constraint is refused before the gate is asked.
        """

    def head(self) -> Artifact:
        """The artifact on the dev branch."""

    def commit(self, artifact: Artifact, message: str) -> int:
        """Make this exact state the head, ungated, and return the head's version.

        One that breaks a constraint raises `ProposalRefused`, as it does from the ledger. Left
        uncaught, that is recorded, and ends one `work`, `step()` or `finalize()` only.
        """

    def report(self, report: MergeReport) -> None:
        """Record a decision that `step()` will not return, such as one made in `finalize()`."""

    def stop(self, reason: str) -> None:
        """End the search after this round, with this `stop_reason`."""


class _Settings(Protocol):
    """The caller's settings that an optimizer should heed."""

    asynchronous: bool
    solved_threshold: float
    open_ended: bool
    """Whether the caller set a budget or `rounds`, which lifts a method's own limits."""
    planned_rounds: int | None
    """The caller's `rounds`, if any."""
    has_reflector: bool
    has_proposer: bool
    """Whether the caller brought `propose` or `propose_batch`, or the strategy has its own."""
    proposal_batch: int
    """The most rollouts that one proposer call is shown."""


class _Pacing(Protocol):
    """For an optimizer that plans its spending, and keeps many calls in flight."""

    @property
    def slots(self) -> int:
        """How many calls may be in flight at once."""

    @property
    def calls_left(self) -> float:
        """Calls that the search can still start, by the tightest budget; infinite with none."""

    @property
    def calls_per_rollout(self) -> float:
        """The mean so far, with retries and a judge's calls."""

    @property
    def can_propose(self) -> bool:
        """False once the reflector has long given nothing new. `propose` then asks it no more."""

    def reserve(self, rollouts: int) -> None:
        """Keep budget for this many rollouts out of `calls_left` until `finalize()`."""

    def spawn(self, work: Awaitable[T]) -> Pending[T]:
        """Start a coroutine. If nobody awaits it, its error ends the run."""

    def gather(self, works: Iterable[Awaitable[T]]) -> Pending[list[T]]:
        """Start coroutines together, and collect their results in order."""


class _Pooling(Protocol):
    """For an optimizer whose factory declares `pools_tasks`."""

    pooled: bool
    """Whether nothing is held out, as the caller gave no split and named no gate."""

    def score_on(self, tasks: Iterable[Task]) -> None:
        """Make these tasks of `train` the `held_out` of a pooled run. It makes no call itself.

        After each round, and after `finalize()`, the engine scores the seed and the head on them.
        It pays only for rollouts that are not known, so `reserve` those that the end will need.
        Until both have been scored, the best so far is the last head for which they were.
        """


class _Constraints(Protocol):
    """For an optimizer that steers by the caller's constraints. They hold for any other too."""

    constrained: bool
    """Whether the caller set any."""

    def violation(self, artifact: Artifact) -> Pending[Violation | None]:
        """The first constraint that an artifact breaks on `held_out`, if any.

        It shares the rollouts of `scores`, and may add a few. With no constraints it is free.
        """

    def metric(
        self, name: str, artifact: Artifact, tasks: Sequence[Task]
    ) -> Pending[list[float | None]]:
        """A metric on each task as a constraint reads it, or `None` where a rollout lacks it."""


class _Prompting(Protocol):
    """For an optimizer with prompts of its own."""

    def ask(
        self, prompt: str | Sequence[Message], *, temperature: float | None = None
    ) -> Pending[str | None]:
        """One call to the reflector. An unusable reply is counted and gives `None`."""

    def reflect(
        self, prompt: Callable[[str], str], rollouts: Sequence[Rollout]
    ) -> Pending[str | None]:
        """`ask` with `prompt(shown)`, where `shown` lays out training rollouts as text.

        If that is too long for the model, the rollouts are cut, and marked so, until it fits.
        """

    def call(self, function: Callable[[Any], Any], label: str) -> Pending[Any]:
        """Run `function(reflector)` in a slot, and store its result, which must be JSON data.

        It is for slow or unrepeatable work, which asks the reflector through `call_model`.
        `label` must describe the inputs. An `UnusableReply` is counted and raised again.
        """

    def edit(self, artifact: Artifact, proposal: str) -> Diff | None:
        """A proposal as a validated diff, or `None` if it changes nothing.

        A refusal is counted, and raises `ProposalRefused`.
        """


class _Notes(Protocol):
    """What an optimizer may add to the result."""

    def count(self, cause: str, detail: str = "") -> None:
        """Count a problem, such as a reply that cannot be parsed, in the result's `problems`."""

    def warn(self, text: str) -> None:
        """Add to the result's `warnings`. One given in `attach` shows in `plan()` too."""

    def explain(self, evidence: Iterable[EditEvidence]) -> None:
        """Set the result's `explanation`."""

    def keep_alternative(self, name: str, artifact: Artifact | None, reason: str = "") -> None:
        """Put an artifact in the result's `alternatives`, with the reason why it is not the result.

        It replaces any of that name, and `None` removes it. One that equals the result is left out.
        """


class Run(BasicRun, _Settings, _Pacing, _Pooling, _Constraints, _Prompting, _Notes, Protocol):
    """A `BasicRun` with its settings, its budget, the reflector itself, and some shortcuts."""

    def scores(self, artifact: Artifact) -> Pending[list[float]]:
        """The reward on each held-out task. These calls go first."""

    def known(self, artifact: Artifact, task: Task, *, sample: int = 0) -> Rollout | None:
        """The rollout, if the search has asked for it and heard the answer."""

    def outputs(
        self, artifact: Artifact, tasks: Sequence[Task], *, sample: int = 0
    ) -> Pending[list[Any]]:
        """Run tasks without scoring them. A task that got no answer gives `None`."""

    def land(self, gate: AcceptancePolicy, ranked: Iterable[Artifact]) -> None:
        """For `finalize()`: commit the first that the gate prefers to the seed, else the seed."""
        for candidate in ranked:
            if candidate.fingerprint == self.seed.fingerprint:
                break
            try:
                with suppress(SearchEnded):
                    if _passes(self, gate, candidate):
                        return
            except Unmeasured:
                self.commit(self.seed, "the gate could not decide")
                raise
        self.commit(self.seed, "no candidate passed the gate against the seed")


def _passes(run: BasicRun, gate: AcceptancePolicy, candidate: Artifact) -> bool:
    """Put a candidate to the gate against the seed, commit it if it passes, and report."""
    decision = run.judge(gate, run.seed, candidate).result()
    reason = f"result against seed: {decision.detail}"
    report = MergeReport(run.seed.id, None, considered=1, reason=reason)
    report.category, report.prob_improve = decision.category, decision.p_improve
    if decision.accept:
        report.accepted = run.seed.diff(candidate)
        report.committed_version = run.commit(candidate, reason)
    run.report(report)
    return decision.accept
