"""Measures a finished search on the test tasks."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import fmean

from attrs import evolve

from agentdescent._calls.failures import CRASH
from agentdescent._calls.scheduler import Future
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import BackendError, SearchEnded, Unmeasured
from agentdescent._contracts.results import EvolutionResult, TestCase, TestScore
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent.stats import paired_interval

_BLOCK = 8
"""Tasks in a row under one artifact: enough for a server's prompt cache to help, and few enough
that a run which is cut short leaves little unpaired."""
_IDS_SHOWN = 10


def with_test(result: EvolutionResult, setup: Setup, runtime: Runtime) -> EvolutionResult:
    """The result with its test score, unless the run is halted before it has one."""
    seed, tasks, diagnostics = setup.seed, setup.splits.test, runtime.diagnostics
    if not tasks:
        return result
    diagnostics.problems, warned = dict(result.problems), diagnostics.warnings
    final = seed.with_state(result.state)
    # A test that a budget cuts short is then still a fair sample.
    order = random.Random(setup.settings.seed).sample(tasks, len(tasks))
    order = list(_affordable(runtime, [seed, final], order))
    rows = run_each(runtime, [seed, final], order, setup.settings.max_concurrency)
    if not rows and not runtime.status.halted:
        keys = (runtime.rollouts.key(artifact, t) for t in tasks for artifact in (seed, final))
        if failure := next(filter(None, map(runtime.broker.failures.by_key.get, keys)), None):
            cause = f"no test task could be measured: {failure.cause}"
            runtime.status.halt("error", BackendError(cause))
    result = evolve(result, usage=runtime.budget.usage(), seconds=runtime.status.seconds)
    if runtime.status.failed:
        return result
    position = {task.id: index for index, task in enumerate(tasks)}
    cases = sorted((TestCase(*row) for row in rows), key=lambda case: position[case.seed.task.id])
    new = [warning for warning in diagnostics.warnings if warning not in warned]
    return evolve(
        result,
        test=_score_of(cases, final.fingerprint == seed.fingerprint) if cases else None,
        test_cases=cases,
        problems=dict(diagnostics.problems),
        warnings=[*dict.fromkeys([*result.warnings, *new, *_cautions(tasks, cases)])],
    )


def run_each(
    runtime: Runtime, artifacts: Sequence[Artifact], tasks: Sequence[Task], slots: int
) -> list[list[Rollout]]:
    """Each task's rollouts under the artifacts, leaving out tasks that could not be measured."""
    scheduler, waiting = runtime.broker.scheduler, iter(enumerate(tasks))
    rows: dict[int, list[Rollout]] = {}

    async def run(artifact: Artifact, task: Task) -> Rollout:
        return (await runtime.rollouts.run(artifact, [task]))[0]

    async def note(index: int, row: Iterable[Future[Rollout]]) -> None:
        with suppress(Unmeasured):
            rows[index] = await scheduler.gather(row)

    async def work() -> None:
        while block := dict(islice(waiting, _BLOCK)):
            sent = [[scheduler.spawn(run(a, task)) for task in block.values()] for a in artifacts]
            await scheduler.gather(map(note, block, zip(*sent, strict=True)))

    runtime.forecast.ignore_limits()
    runtime.broker.failures.streaks.clear()
    with suppress(SearchEnded):
        scheduler.gather(work() for _ in range(2 * slots)).result()
    runtime.broker.settle()
    return [rows[index] for index in sorted(rows)]


def _affordable(
    runtime: Runtime, artifacts: Sequence[Artifact], tasks: Sequence[Task]
) -> Iterator[Task]:
    """The tasks that `max_calls` covers under both artifacts. Half a pair would be wasted."""
    budget, stored = runtime.budget, runtime.journal.answers
    left = (budget.max_calls or math.inf) - budget.calls
    for task in tasks:
        unpaid = {runtime.rollouts.key(artifact, task) for artifact in artifacts}
        calls = sum(key not in stored for key in unpaid) * runtime.forecast.least_calls_per_rollout
        if calls <= left:
            left -= calls
            yield task


def listed(ids: Sequence[str]) -> str:
    more = f", and {len(ids) - _IDS_SHOWN} more" if len(ids) > _IDS_SHOWN else ""
    return ", ".join(map(repr, ids[:_IDS_SHOWN])) + more


def _score_of(cases: Sequence[TestCase], unchanged: bool) -> TestScore:
    before, after = [c.seed.reward for c in cases], [c.final.reward for c in cases]
    interval = [0.0, 0.0] if unchanged else paired_interval(before, after)
    return TestScore(fmean(before), fmean(after), interval, len(cases))


def _cautions(tasks: Sequence[Task], cases: Sequence[TestCase]) -> Iterator[str]:
    measured = {case.seed.task.id for case in cases}
    if missed := [task.id for task in tasks if task.id not in measured]:
        yield (
            f"{len(missed)} of {len(tasks)} test tasks went unmeasured, by a budget or failed "
            f"calls: {listed(missed)}"
        )
    # The engine cannot see why a function of the user's own raised, or returned nothing.
    if silent := [
        case for case in cases if _is_silent(case.seed) and case.final.reward > case.seed.reward
    ]:
        yield (
            f"under the seed alone, the solver raised or returned nothing on {len(silent)} test "
            "tasks. If its service was down then, the gain is overstated"
        )


def _is_silent(rollout: Rollout) -> bool:
    if rollout.problem:
        return rollout.problem in (CRASH, "empty")
    return isinstance(rollout.output, str) and not rollout.output.strip()
