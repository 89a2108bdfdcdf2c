"""Judges a finished search: its score on the test tasks, and what it merely memorized."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from statistics import fmean

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import SearchEnded, Unmeasured
from agentdescent._contracts.results import TestCase, TestScore
from agentdescent._contracts.tasks import Rollout, State, Task
from agentdescent._door.futures import Future
from agentdescent._engine.calls import Calls
from agentdescent.stats import paired_interval

_BLOCK = 8
"""Tasks in a row under one artifact: enough for a server's prompt cache to help, and few enough
that a run which is cut short leaves little unpaired."""
_QUOTED_WORDS = 8


def run_each(
    calls: Calls, artifacts: Sequence[Artifact], tasks: Sequence[Task], slots: int
) -> list[list[Rollout]]:
    """Each task's rollouts under the artifacts, leaving out tasks that could not be measured."""
    scheduler, waiting = calls.door.scheduler, iter(enumerate(tasks))
    rows: dict[int, list[Rollout]] = {}

    async def run(artifact: Artifact, task: Task) -> Rollout:
        return (await calls.rollouts(artifact, [task]))[0]

    async def note(index: int, row: Iterable[Future[Rollout]]) -> None:
        with suppress(Unmeasured):
            rows[index] = await scheduler.gather(row)

    async def work() -> None:
        while block := dict(islice(waiting, _BLOCK)):
            sent = [[scheduler.spawn(run(a, task)) for task in block.values()] for a in artifacts]
            await scheduler.gather(map(note, block, zip(*sent, strict=True)))

    with suppress(SearchEnded):
        scheduler.gather(work() for _ in range(2 * slots)).result()
    return [rows[index] for index in sorted(rows)]


def score_of(cases: Sequence[TestCase], unchanged: bool) -> TestScore:
    before, after = [c.seed.reward for c in cases], [c.final.reward for c in cases]
    interval = [0.0, 0.0] if unchanged else paired_interval(before, after)
    return TestScore(fmean(before), fmean(after), interval, len(cases))


def memorized(seed: State, final: State, train: Iterable[Task]) -> dict[str, str]:
    """Each new value that repeats a run of words from a training task, and that task's id."""
    old = {run for value in seed.values() for run in _word_runs(value)}
    keys = {run: key for key, value in final.items() for run in _word_runs(value) if run not in old}
    quotes: dict[str, str] = {}
    for task in train if keys else ():
        for run in _word_runs(str(task.prompt)):
            if run in keys:
                quotes.setdefault(keys[run], task.id)
    return quotes


def _word_runs(text: str) -> Iterable[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return zip(*(words[start:] for start in range(_QUOTED_WORDS)), strict=False)
