"""A fair split of some tasks."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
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
    rest, taken = _Splitter(tasks, seed).split(range(len(tasks)), share)
    return [*map(tasks.__getitem__, rest)], [*map(tasks.__getitem__, taken)]


@in_bulk()
def take_tasks(tasks: Sequence[Task], counts: Sequence[int], seed: int = 0) -> list[list[Task]]:
    """Take about each of these numbers of tasks in turn, and return `[rest, *taken]`.

    It gives what `split_tasks` would if it were called on what is left each time, and is quicker.
    """
    if any(count < 0 for count in counts):
        raise ConfigError(f"counts must be 0 or more, not {counts!r}")
    splitter, parts = _Splitter(tasks, seed), []
    rest: Sequence[int] = range(len(tasks))
    for count in counts:
        rest, taken = splitter.split(rest, count / max(len(rest), count, 1))
        parts.append(taken)
    return [[*map(tasks.__getitem__, part)] for part in (rest, *parts)]


class _Splitter:
    """Splits tasks by their places. A unit is a task with all that must stay beside it."""

    def __init__(self, tasks: Sequence[Task], seed: int) -> None:
        numbers: dict[str, int] = {}
        self._label_of = [numbers.setdefault(repr(t.expected), len(numbers)) for t in tasks]
        self._unit_of, self._seed = _units(tasks), seed

    def split(self, places: Sequence[int], share: float) -> tuple[list[int], list[int]]:
        rng, label_of = random.Random(self._seed), self._label_of
        members: dict[int, list[int]] = defaultdict(list)
        for place in filter(self._unit_of.__contains__, places):
            members[self._unit_of[place]].append(place)
        units = {unit[0]: unit for unit in members.values()}
        if units:  # each is drawn as its first task
            places = [p for p in places if p in units or p not in self._unit_of]
        by_label: dict[int, list[int]] = defaultdict(list)
        for place in rng.sample(places, len(places)):
            by_label[label_of[place]].append(place)

        # One running quota across the labels, so that rounding evens out over the rare ones.
        rest: list[int] = []
        taken: list[int] = []
        dealt = 0
        for place in chain.from_iterable(by_label.values()):
            unit = units.get(place) or (place,)
            dealt += (size := len(unit))
            (taken if share * dealt - len(taken) >= size / 2 else rest).extend(unit)
        rng.shuffle(rest)
        rng.shuffle(taken)
        return rest, taken


def _units(tasks: Sequence[Task]) -> dict[int, int]:
    """One number for tasks that are copies or share a group, also by way of others."""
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
    return {index: leader(index) for index in leaders}
