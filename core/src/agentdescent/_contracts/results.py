"""What a run gives back."""

from __future__ import annotations

from collections import Counter
from statistics import fmean
from typing import Any

from attrs import Factory, field, frozen

from agentdescent._contracts.decisions import EditEvidence, FusionTrial
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._contracts.usage import Usage


@frozen
class RoundInfo:
    """One row of a run's history. `reasons` counts the round's decisions by category."""

    round: int
    held_out_reward: float
    n_items: int
    committed: int
    rejected: int
    reasons: dict[str, int]
    calls: int


@frozen
class Decision:
    """A stored `MergeReport`. `version` is what it committed, and `calls` the count by then."""

    round: int
    category: str
    reason: str
    version: int | None
    considered: int
    p_improve: float
    calls: int


@frozen
class Version:
    """A commit: the ops that made it from the version before on its branch."""

    artifact_id: str
    branch: str
    version: int
    hash: str
    message: str
    ops: dict[str, str | None]


@frozen
class Problem:
    """How often one kind of reply or proposal was unusable, and the first case."""

    count: int
    example: str


@frozen
class Alternative:
    """An artifact that a run stored beside its result, and why it is not the result."""

    state: dict[str, str]
    rendered: str
    reason: str


@frozen
class TestCase:
    """One test task under the seed and under the result.

    With `samples`, `repeats` holds the further pairs of rollouts. The rewards and metrics are means
    over all the samples, and the metrics include the built-in ones.
    """

    __test__ = False

    seed: Rollout
    final: Rollout
    repeats: list[TestCase] = field(factory=list, hash=False)
    seed_metrics: dict[str, float] = field(factory=dict, eq=False, repr=False)
    final_metrics: dict[str, float] = field(factory=dict, eq=False, repr=False)

    @property
    def seed_reward(self) -> float:
        return fmean(case.seed.reward for case in (self, *self.repeats))

    @property
    def final_reward(self) -> float:
        return fmean(case.final.reward for case in (self, *self.repeats))


@frozen
class TestScore:
    """Scores on tasks that the search never saw, and the paired 95% interval of the gain.

    Each of the `n` tasks was to run `samples` times, and counts once. `looks` counts the results
    that have been scored on these tasks, in this run and in those that it reused. Each look after
    the first makes the score a little more optimistic.
    """

    __test__ = False

    seed: float
    final: float
    interval: list[float]
    n: int
    samples: int = 1
    looks: int = field(default=1, eq=False)

    @property
    def gain(self) -> float:
        return self.final - self.seed


@frozen
class Estimate:
    """A mean over `n` tasks, and its 95% interval unless they are too few to give one."""

    mean: float
    interval: list[float] | None
    n: int


@frozen
class MetricScore:
    """A metric under the seed and the result, and the paired change, all on the same tasks."""

    seed: Estimate
    final: Estimate
    change: Estimate


@frozen
class ConstraintCheck:
    """Whether a constraint held on the test, or `None` if it was not measured there.

    `side` is `min` or `max`, and `bound` is a number or `seed`.
    """

    metric: str
    side: str
    bound: float | str
    held: bool | None
    detail: str


@frozen
class Progress:
    """A run in motion.

    `phase` is `seed`, `search`, `test`, or `stopping` while the last calls in flight finish.
    `retrying` is the error of a call that is waiting for its next attempt, if there is one. While
    a service is down, it also says how much longer the run will wait. `held_out_reward` is the
    score of the best result so far. `calls`, `usage` and `seconds` count earlier attempts too.
    """

    phase: str
    calls: int
    usage: dict[str, Usage]
    round: int
    seed_reward: float | None
    held_out_reward: float | None
    outcomes: dict[str, int]
    retrying: str | None = None
    seconds: float = 0.0


@frozen
class Reused:
    """What a run took over from the earlier one at the path `run`.

    `rollouts` counts the stored outputs that apply to its tasks, and `rescored` those of them whose
    scorer or expected answer has changed.
    """

    run: str
    rollouts: int
    rescored: int
    proposals: int


@frozen
class Plan:
    """What a run would do. `removed` counts the tasks taken from each split as overlaps."""

    train: list[Task]
    held_out: list[Task]
    test: list[Task]
    removed: dict[str, int]
    rendered: str
    policies: dict[str, Any]
    least_calls: int
    warnings: list[str]
    pooled: bool = False
    """Whether the search would learn from the `held_out` tasks too, as the caller chose none."""
    reused: Reused | None = field(default=None, kw_only=True)


@frozen
class Evaluation:
    """An artifact's mean reward as it stands, with a 95% interval."""

    score: float
    interval: list[float]
    rollouts: list[Rollout]
    unmeasured: int
    calls: int
    usage: dict[str, Usage]
    problems: dict[str, Problem]
    metrics: dict[str, Estimate] = Factory(dict)


@frozen
class EvolutionResult:
    """The artifact that a run ended with, the evidence for it, and the bill.

    `seed_reward` and `final_reward` are held-out scores, which the search chose by and which are
    therefore optimistic; they are `None` if the run ended before the seed was scored. `test` is
    the figure to quote. `usage` is by role, `problems` by cause, and `memorized` maps each key
    that quotes a training task to that task's id.

    If `pooled`, the search learnt from every task but the test's, and the two rewards are means
    over `scored_on` of those tasks. `flagged` maps the id of each task whose expected answer the
    reflector doubted to its reason. `alternatives` may hold `uncommitted`, the best candidate that
    was not committed, and `unfolded`, the result before its edits were folded into one text.

    `metrics` are measured on the test if `test` is set, and otherwise where the two rewards are.
    """

    state: dict[str, str]
    rendered: str
    seed_state: dict[str, str]
    seed_rendered: str
    seed_reward: float | None
    final_reward: float | None
    stop_reason: str
    error: str | None = None
    test: TestScore | None = None
    test_cases: list[TestCase] = Factory(list)
    usage: dict[str, Usage] = Factory(dict)
    seconds: float = 0.0
    history: list[RoundInfo] = Factory(list)
    decisions: list[Decision] = Factory(list)
    ledger_log: list[Version] = Factory(list)
    fusion_trials: list[FusionTrial] = Factory(list)
    explanation: list[EditEvidence] = Factory(list)
    problems: dict[str, Problem] = Factory(dict)
    memorized: dict[str, str] = Factory(dict)
    warnings: list[str] = Factory(list)
    policies: dict[str, Any] = Factory(dict)
    pooled: bool = False
    scored_on: int | None = None
    flagged: dict[str, str] = Factory(dict)
    alternatives: dict[str, Alternative] = Factory(dict)
    metrics: dict[str, MetricScore] = field(factory=dict, eq=False)
    constraints: list[ConstraintCheck] = Factory(list)
    reused: Reused | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        return (
            f"EvolutionResult(seed_reward={self.seed_reward}, final_reward={self.final_reward}, "
            f"test={self.test}, calls={self.calls}, stop_reason={self.stop_reason!r})"
        )

    @property
    def total(self) -> Usage:
        """The usage of all roles together."""
        return sum(self.usage.values(), Usage())

    @property
    def calls(self) -> int:
        return self.total.calls

    def outcomes(self) -> dict[str, int]:
        """How many decisions fell in each category."""
        return dict(Counter(decision.category for decision in self.decisions))

    def fusion_stats(self) -> dict[str, Any]:
        """Whether merging helped. A union that was never compared wins nothing."""
        trials = self.fusion_trials
        ranked = [trial for trial in trials if trial.ranked]
        contested = [trial for trial in ranked if trial.gain is not None]
        gains = [trial.gain or 0.0 for trial in contested]
        losses = [gain for gain in gains if gain < 0]
        reasons = Counter(trial.reason for trial in trials)
        winners = Counter(trial.winner for trial in ranked)
        return {
            "trials": len(trials),
            "contested": len(contested),
            "unranked": sum(not t.ranked and t.winner in ("fused", "synthesized") for t in trials),
            "single_candidate": reasons["single-candidate"],
            "contradiction": reasons["contradiction"],
            "nothing_to_fuse": reasons["nothing-to-fuse"],
            "synthesis_failed": reasons["synthesis-failed"],
            "fused_wins": winners["fused"],
            "single_wins": winners["single"],
            "neither": winners["neither"],
            "ties": gains.count(0),
            "mean_gain": fmean(gains) if gains else None,
            "negative": len(losses),
            "mean_loss": fmean(losses) if losses else None,
            "worst_loss": min(losses, default=None),
            "below_baseline": sum(
                (t.fused_score or 0) < (t.baseline_score or 0) for t in contested
            ),
            "win_rate": winners["fused"] / len(contested) if contested else None,
        }


@frozen
class StoredRun:
    """A run directory as it stands, read without replay.

    `status` is `running`, `finished`, or `stopped` if it failed, was interrupted or was killed.
    Until it has finished, `result` is the best so far and has no test score. `results` has one
    result for each time it finished, oldest first. If it was continued and then stopped, `result`
    is the last of those. `identity` is what a resumed run must match, with a digest of each split;
    `metadata` is the caller's own.

    If it is `stopped`, `stopped_by` is `interrupted`, or `error` with the `error`'s text. Both are
    `None` if the process ended without storing why, as when it is killed.
    """

    status: str
    result: EvolutionResult
    identity: dict[str, Any]
    limits: dict[str, float | None]
    sizes: dict[str, int]
    metadata: dict[str, Any]
    format_version: int
    results: list[EvolutionResult] = Factory(list)
    stopped_by: str | None = field(default=None, kw_only=True)
    error: str | None = field(default=None, kw_only=True)
