"""Measures a finished search on the test tasks."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import fmean

from attrs import evolve, frozen

from agentdescent._calls.failures import CRASH
from agentdescent._calls.scheduler import Future
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import BackendError, SearchEnded, Unmeasured
from agentdescent._contracts.results import EvolutionResult, MetricScore, TestCase, TestScore
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._engine.constraints import Constraint
from agentdescent._engine.measures import Row, mean_row, rows_of
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.settings import Settings
from agentdescent.metrics import compare
from agentdescent.stats import paired_interval

Sample = tuple[Task, int]

_BLOCK = 8
"""Tasks in a row under one artifact: enough for a server's prompt cache to help, and few enough
that a run which is cut short leaves little unpaired."""
_IDS_SHOWN = 10


@frozen
class Test:
    """`looks` counts the run's other results, which were scored on the same tasks."""

    seed: Artifact
    final: Artifact
    tasks: Sequence[Task]
    settings: Settings
    constraints: Sequence[Constraint]
    looks: int = 0


def with_test(result: EvolutionResult, test: Test, runtime: Runtime) -> EvolutionResult:
    """The result with its test score, unless the run is halted before it has one."""
    seed, final, tasks, diagnostics = test.seed, test.final, test.tasks, runtime.diagnostics
    if not tasks:
        return result
    diagnostics.problems, warned = dict(result.problems), diagnostics.warnings
    # A test that a budget cuts short is then still a fair sample.
    order = random.Random(test.settings.seed).sample(tasks, len(tasks))
    samples = test.settings.samples
    runs = [(task, sample) for sample in range(samples) for task in order]
    runs = list(_affordable(runtime, [seed, final], runs))
    rows = run_each(runtime, [seed, final], runs, test.settings.max_concurrency)
    if not rows and not runtime.status.halted:
        keys = (runtime.rollouts.key(artifact, t) for t in tasks for artifact in (seed, final))
        if failure := next(filter(None, map(runtime.broker.failures.by_key.get, keys)), None):
            cause = f"no test task could be measured: {failure.cause}"
            runtime.status.halt("error", BackendError(cause))
    result = evolve(result, usage=runtime.budget.usage(), seconds=runtime.status.seconds)
    if runtime.status.failed:
        return result
    cases, unchanged = (
        _cases(runtime, seed, final, tasks, rows),
        final.fingerprint == seed.fingerprint,
    )
    before, after = [c.seed_metrics for c in cases], [c.final_metrics for c in cases]
    checks = [constraint.check(before, after) for constraint in test.constraints]
    new = [warning for warning in diagnostics.warnings if warning not in warned]
    new += _cautions(tasks, cases, samples)
    new += [f"on the test, the constraint {c.detail}" for c in checks if c.held is False]
    known = (runtime.journal.rows.get(runtime.tasks.digest(task)) for task in tasks)
    looks = 1 + test.looks + max((row.looks for row in known if row), default=0)
    return evolve(
        result,
        test=evolve(_score_of(cases, unchanged, samples), looks=looks) if cases else None,
        test_cases=cases,
        problems=dict(diagnostics.problems),
        warnings=[*dict.fromkeys([*result.warnings, *new])],
        metrics=metric_scores(before, after, unchanged) if cases else result.metrics,
        constraints=checks,
    )


def metric_scores(
    before: Sequence[Row], after: Sequence[Row], unchanged: bool
) -> dict[str, MetricScore]:
    scores = compare(before, after)
    if not unchanged:
        return scores
    return {n: evolve(s, change=evolve(s.change, interval=[0.0, 0.0])) for n, s in scores.items()}


def run_each(
    runtime: Runtime, artifacts: Sequence[Artifact], runs: Sequence[Sample], slots: int
) -> list[list[Rollout]]:
    """Each sample's rollouts under the artifacts, leaving out those that could not be measured."""
    scheduler, waiting = runtime.broker.scheduler, iter(enumerate(runs))
    rows: dict[int, list[Rollout]] = {}

    async def run(artifact: Artifact, task: Task, sample: int) -> Rollout:
        return (await runtime.rollouts.run(artifact, [task], sample))[0]

    async def note(index: int, row: Iterable[Future[Rollout]]) -> None:
        with suppress(Unmeasured):
            rows[index] = await scheduler.gather(row)

    async def work() -> None:
        while block := dict(islice(waiting, _BLOCK)):
            sent = [[scheduler.spawn(run(a, *each)) for each in block.values()] for a in artifacts]
            await scheduler.gather(map(note, block, zip(*sent, strict=True)))

    runtime.forecast.ignore_limits()
    runtime.broker.failures.streaks.clear()
    with suppress(SearchEnded):
        scheduler.gather(work() for _ in range(2 * slots)).result()
    runtime.broker.settle()
    return [rows[index] for index in sorted(rows)]


def _affordable(
    runtime: Runtime, artifacts: Sequence[Artifact], runs: Sequence[Sample]
) -> Iterator[Sample]:
    """The samples that `max_calls` covers under both artifacts. Half a pair would be wasted."""
    budget, stored = runtime.budget, runtime.journal.answers
    left = (budget.max_calls or math.inf) - budget.calls
    for task, sample in runs:
        unpaid = {runtime.rollouts.key(artifact, task, sample) for artifact in artifacts}
        calls = sum(key not in stored for key in unpaid) * runtime.forecast.least_calls_per_rollout
        if calls <= left:
            left -= calls
            yield task, sample


def _cases(
    runtime: Runtime,
    seed: Artifact,
    final: Artifact,
    tasks: Sequence[Task],
    rows: Sequence[Sequence[Rollout]],
) -> list[TestCase]:
    """One for each task that was measured, with all its samples."""
    pairs: dict[str, list[TestCase]] = {task.id: [] for task in tasks}
    before, after = (
        rows_of(artifact, [runtime.rollouts.record(artifact, r.task, r.sample) for r, _ in rows])
        for artifact in (seed, final)
    )
    for (old, new), old_metrics, new_metrics in zip(rows, before, after, strict=True):
        pairs[old.task.id].append(TestCase(old, new, [], old_metrics, new_metrics))
    return [_as_one(samples) for samples in pairs.values() if samples]


def _as_one(samples: Sequence[TestCase]) -> TestCase:
    first, *repeats = samples
    if not repeats:
        return first
    before = mean_row([case.seed_metrics for case in samples])
    after = mean_row([case.final_metrics for case in samples])
    return TestCase(first.seed, first.final, repeats, before, after)


def listed(ids: Sequence[str]) -> str:
    more = f", and {len(ids) - _IDS_SHOWN} more" if len(ids) > _IDS_SHOWN else ""
    return ", ".join(map(repr, ids[:_IDS_SHOWN])) + more


def _score_of(cases: Sequence[TestCase], unchanged: bool, samples: int) -> TestScore:
    before, after = [c.seed_reward for c in cases], [c.final_reward for c in cases]
    interval = [0.0, 0.0] if unchanged else paired_interval(before, after)
    return TestScore(fmean(before), fmean(after), interval, len(cases), samples)


def _cautions(tasks: Sequence[Task], cases: Sequence[TestCase], samples: int) -> Iterator[str]:
    measured = {case.seed.task.id for case in cases}
    if missed := [task.id for task in tasks if task.id not in measured]:
        yield (
            f"{len(missed)} of {len(tasks)} test tasks went unmeasured, by a budget or failed "
            f"calls: {listed(missed)}"
        )
    if short := [case.seed.task.id for case in cases if 1 + len(case.repeats) < samples]:
        yield (
            f"{len(short)} of {len(tasks)} test tasks have fewer than {samples} samples, by a "
            f"budget or failed calls: {listed(short)}"
        )
    # The engine cannot see why a function of the user's own raised, or returned nothing.
    if silent := [
        case for case in cases if any(map(_only_the_seed_is_silent, (case, *case.repeats)))
    ]:
        yield (
            f"under the seed alone, the solver raised or returned nothing on {len(silent)} test "
            "tasks. If its service was down then, the gain is overstated"
        )


def _only_the_seed_is_silent(pair: TestCase) -> bool:
    return _is_silent(pair.seed) and pair.final.reward > pair.seed.reward


def _is_silent(rollout: Rollout) -> bool:
    if rollout.problem:
        return rollout.problem in (CRASH, "empty")
    return isinstance(rollout.output, str) and not rollout.output.strip()
