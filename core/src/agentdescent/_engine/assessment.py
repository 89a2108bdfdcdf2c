"""Judges a finished search: its score on the test tasks, and what it merely memorized."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import fmean

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import SearchEnded, Unmeasured
from agentdescent._contracts.results import TestCase, TestScore
from agentdescent._contracts.tasks import Rollout, State, Task
from agentdescent._engine.calls import Calls
from agentdescent.stats import paired_interval

_QUOTED_WORDS = 8


def run_each(
    calls: Calls, artifacts: Sequence[Artifact], tasks: Sequence[Task], slots: int
) -> list[list[Rollout]]:
    """Each task's rollouts under the artifacts, leaving out tasks that could not be measured."""
    door, waiting = calls.door, iter(enumerate(tasks))
    rows: dict[int, list[Rollout]] = {}

    async def work() -> None:
        for index, task in waiting:
            with suppress(Unmeasured):
                found = await door.scheduler.gather(calls.rollouts(a, [task]) for a in artifacts)
                rows[index] = [rollout for (rollout,) in found]

    with suppress(SearchEnded):
        door.scheduler.gather(work() for _ in range(2 * slots)).result()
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
