"""The examples that the page shows, each with its answers before and after."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from attrs import frozen

from agentdescent import Rollout, Task, TestCase
from agentdescent_report._records import Records

GROUPS = ("worse", "wrong", "fixed", "right")
"""In the order in which they are shown, which is the reverse of that in which they are left out."""


@frozen
class Example:
    """A task with its samples under two artifacts. Either side may have none."""

    task: Task
    before: Sequence[Rollout] = ()
    after: Sequence[Rollout] = ()

    @property
    def old(self) -> float | None:
        return _mean(self.before)

    @property
    def new(self) -> float | None:
        return _mean(self.after)

    @property
    def change(self) -> float:
        old, new = self.old, self.new
        return 0 if old is None or new is None else new - old


def examples_of(records: Records) -> list[Example]:
    """The test's tasks, or else those of the search that the result was run on."""
    result = records.result
    unchanged = result.rendered == result.seed_rendered
    if result.test_cases:
        return [_tested(case, unchanged) for case in result.test_cases]
    before = {} if unchanged else records.rollouts_of(records.seed_state)
    return [
        Example(after[0].task, before.get(task_id, ()), after)
        for task_id, after in records.rollouts_of(records.final_state).items()
    ]


def grouped(examples: Sequence[Example], solved: float) -> dict[str, list[Example]]:
    """The examples by outcome, with the largest changes first, and then the lowest scores."""
    groups: dict[str, list[Example]] = {name: [] for name in GROUPS}
    for example in sorted(examples, key=lambda each: (-abs(each.change), each.new or 0)):
        if example.change < 0:
            groups["worse"].append(example)
        elif (example.new or 0) < solved:
            groups["wrong"].append(example)
        else:
            groups["fixed" if example.change else "right"].append(example)
    return groups


def _tested(case: TestCase, unchanged: bool) -> Example:
    """The sample that moved furthest in the way that the task did comes first."""
    way = case.final_reward - case.seed_reward
    pairs = sorted((case, *case.repeats), key=lambda p: way * (p.seed.reward - p.final.reward))
    before = [] if unchanged else [pair.seed for pair in pairs]
    return Example(case.seed.task, before, [pair.final for pair in pairs])


def _mean(rollouts: Sequence[Rollout]) -> float | None:
    return fmean([rollout.reward for rollout in rollouts]) if rollouts else None
