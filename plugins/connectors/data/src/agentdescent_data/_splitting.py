"""A fair split of some tasks."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, filterfalse

from agentdescent import ConfigError, Task
from agentdescent_data._duplicates import copies
from agentdescent_data._limits import in_bulk


@in_bulk()
def split_tasks(
    tasks: Sequence[Task], share: float, seed: int = 0
) -> tuple[list[Task], list[Task]]:
    """Take a share of the tasks at random, and return `(rest, taken)`, each shuffled.

    Every label gives its share, whatever the order of the file. Tasks of one `group` stay
    together, and so do tasks that ask the same but for letter case or spacing.
    """
    if not 0 <= share <= 1:
        raise ConfigError(f"share must be a number from 0 to 1, not {share!r}")
    rng = random.Random(seed)
    # A unit is a task, or all that must stay with it. It is known by the place of its first task.
    units = _units(tasks)
    followers = {index for places in units.values() for index in places[1:]}
    firsts = [*filterfalse(followers.__contains__, range(len(tasks)))]
    labels: dict[str, list[int]] = defaultdict(list)
    label_of = [labels[repr(task.expected)] for task in tasks]
    in_order: list[list[int]] = []
    for first in rng.sample(firsts, len(firsts)):
        if not (label := label_of[first]):
            in_order.append(label)
        label.append(first)

    # One running quota across the labels, so that rounding evens out over the rare ones.
    rest: list[int] = []
    taken: list[int] = []
    for first in chain.from_iterable(in_order):
        unit = units.get(first) or (first,)
        due = share * (len(rest) + len(taken) + len(unit)) - len(taken)
        (taken if due >= len(unit) / 2 else rest).extend(unit)
    rng.shuffle(rest)
    rng.shuffle(taken)
    return [tasks[index] for index in rest], [tasks[index] for index in taken]


def _units(tasks: Sequence[Task]) -> dict[int, list[int]]:
    """The places of tasks that are copies or share a group, also by way of others."""
    groups: dict[str, list[int]] = defaultdict(list)
    for index, task in enumerate(tasks):
        if task.group is not None:
            groups[task.group].append(index)
    leaders: dict[int, int] = {}

    def leader(index: int) -> int:
        while (above := leaders.setdefault(index, index)) != index:
            leaders[index] = leaders[above]
            index = leaders[above]
        return index

    for first, *others in chain(copies(tasks), groups.values()):
        for other in others:
            leaders[leader(other)] = leader(first)
    units: dict[int, list[int]] = defaultdict(list)
    for index in sorted(leaders):
        units[leader(index)].append(index)
    return {places[0]: places for places in units.values()}
