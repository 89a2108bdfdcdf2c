"""A fair split of some tasks."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain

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
    units = copies(tasks)
    if any(task.group is not None for task in tasks):
        units = _joined(units)
    by_label: dict[Hashable, list[list[Task]]] = defaultdict(list)
    for unit in rng.sample(units, len(units)):
        by_label[repr(unit[0].expected)].append(unit)

    # One running quota across the labels, so that rounding evens out over the rare ones.
    rest: list[Task] = []
    taken: list[Task] = []
    for unit in chain.from_iterable(by_label.values()):
        due = share * (len(rest) + len(taken) + len(unit)) - len(taken)
        (taken if due >= len(unit) / 2 else rest).extend(unit)
    rng.shuffle(rest)
    rng.shuffle(taken)
    return rest, taken


def _joined(units: list[list[Task]]) -> list[list[Task]]:
    """Units that share a group become one, also by way of others."""
    leaders = list(range(len(units)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_of: dict[str, int] = {}
    for index, unit in enumerate(units):
        for task in unit:
            if task.group is not None:
                leaders[leader(index)] = leader(first_of.setdefault(task.group, index))
    joined: dict[int, list[Task]] = defaultdict(list)
    for index, unit in enumerate(units):
        joined[leader(index)] += unit
    return list(joined.values())
