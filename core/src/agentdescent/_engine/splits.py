"""Divides the tasks so that nothing that is scored was also trained on."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import accumulate, chain

from attrs import frozen

from agentdescent._contracts.errors import ConfigError
from agentdescent._contracts.tasks import Task
from agentdescent._engine.contents import Contents
from agentdescent._engine.duplicates import text_of, without
from agentdescent._engine.reuse.placement import ByName, Placement, place
from agentdescent._engine.settings import Settings

_FEWEST_TASKS = 4
_HELD_OUT_FRAC = 0.4


class DefaultSplit(list[Task]):
    """For `held_out=`: tasks to hold out, unless the optimizer pools its tasks.

    It is for a program that divides its user's rows itself, when the user asked for no split.
    """


@frozen
class Splits:
    """The tasks are divided in the same way whether or not the search pools them."""

    train: list[Task]
    held_out: list[Task]
    test: list[Task]
    removed: dict[str, int]
    given: bool
    """Whether the caller chose the split, or a gate that needs one."""
    pooled: bool
    placement: Placement | None = None
    """How an earlier run decided them, if one is reused."""

    @property
    def searched(self) -> list[Task]:
        """The tasks that a search learns from."""
        return self.train + self.held_out if self.pooled else self.train

    @property
    def secret(self) -> list[Task]:
        """The tasks that no proposer may see."""
        return self.test if self.pooled else self.held_out + self.test

    def by_name(self) -> dict[str, list[Task]]:
        return {"train": self.train, "held_out": self.held_out, "test": self.test}


def split(tasks: Iterable[Task], settings: Settings, *, gated: bool, pools: bool) -> Splits:
    """`gated` says that the caller named a gate, and `pools` that the optimizer can pool."""
    train = checked("tasks", tasks)
    test = checked("test", settings.test) if settings.test is not None else []
    explicit = settings.held_out is not None
    held_out = checked("held_out", settings.held_out) if settings.held_out is not None else []
    if not explicit and len(train) < _FEWEST_TASKS:
        raise ConfigError(f"a run needs at least {_FEWEST_TASKS} tasks with unique ids")
    share = _HELD_OUT_FRAC if settings.held_out_frac is None else settings.held_out_frac
    if explicit and share != _HELD_OUT_FRAC:  # release 0.1.0 accepts the default beside held_out
        raise ConfigError("held_out_frac has no effect when held_out is given; remove one")
    if settings.shuffle:
        random.Random(settings.seed).shuffle(train)
    offered = {"train": train, "held_out": held_out, "test": test}
    if placement := place(offered, None if explicit else share, settings):
        named, removed = placement.splits, placement.record["removed"]
        for name in filter(named.get, named):  # a task that was put back may bring a second id
            checked(name, named[name])
    else:
        named, removed = _divided(train, held_out if explicit else None, test, share)
    chosen = explicit and not isinstance(settings.held_out, DefaultSplit)
    given = chosen or settings.held_out_frac is not None or gated
    train, held_out, test = named.values()
    splits = Splits(train, held_out, test, removed, given, pools and not given, placement)
    if splits.pooled:
        checked("the pool of tasks and held_out", splits.searched)
    return splits


def _divided(
    train: list[Task], held_out: list[Task] | None, test: list[Task], share: float
) -> tuple[ByName, dict[str, int]]:
    """The splits, and how many tasks were removed from each as copies of a later one's."""
    contents, explicit = Contents(), held_out is not None
    if held_out is None:
        train, held_out = _cut(train, min(len(train) - 1, max(1, round(len(train) * (1 - share)))))
    clean_held_out = without(contents, held_out, test)
    clean_train = without(contents, train, held_out + test)
    if not explicit and len({text_of(contents, task) for task in train + held_out}) == 1:
        clean_train = without(contents, train, test)  # one text throughout: the ids tell them apart
    for name, kept in (("held-out", clean_held_out), ("training", clean_train)):
        if not kept:
            what = "text or group" if any(task.group for task in held_out + test) else "text"
            raise ConfigError(f"no {name} task is left: each one's {what} is in a later split too")
    removed = {
        "train": len(train) - len(clean_train),
        "held_out": len(held_out) - len(clean_held_out),
    }
    return {"train": clean_train, "held_out": clean_held_out, "test": test}, removed


def checked(name: str, tasks: Iterable[Task]) -> list[Task]:
    listed = list(tasks)
    if not listed:
        raise ConfigError(f"{name} is empty")
    for task in listed:
        if not isinstance(task, Task):
            raise ConfigError(f"{name} must hold Task objects, not {type(task).__name__}")
    if len({task.id for task in listed}) < len(listed):
        task_id, count = Counter(task.id for task in listed).most_common(1)[0]
        raise ConfigError(f"task ids must be unique, and {name} has {task_id!r} {count} times")
    return listed


def _cut(tasks: list[Task], size: int) -> tuple[list[Task], list[Task]]:
    """About the first `size` tasks and the rest, with no group on both sides."""
    groups: dict[Hashable, list[Task]] = {}
    for index, task in enumerate(tasks):
        groups.setdefault((index,) if task.group is None else task.group, []).append(task)
    if len(groups) == 1:
        raise ConfigError(f"every task is in the group {tasks[0].group!r}, so none can be held out")
    ends = [*accumulate(map(len, groups.values()))][:-1]
    end, ordered = min(ends, key=lambda end: abs(end - size)), [*chain(*groups.values())]
    return ordered[:end], ordered[end:]
