"""Which training tasks an iteration runs."""

from collections import deque
from collections.abc import Sequence

from agentdescent import Task

UNCATEGORIZED = "uncategorized"


def category_of(task: Task, key: str) -> str:
    return str(task.meta.get(key, UNCATEGORIZED))


class Rotation:
    """Takes the next few tasks from each of the next few categories, in a cycle."""

    def __init__(self, tasks: Sequence[Task], key: str, categories: int, each: int) -> None:
        groups: dict[str, deque[Task]] = {}
        for task in tasks:
            groups.setdefault(category_of(task, key), deque()).append(task)
        self._groups = deque(groups.values())
        self._categories = min(categories, len(groups))
        # Data with no categories still gets a batch of the full size.
        self._each = each * categories if list(groups) == [UNCATEGORIZED] else each

    def next_batch(self) -> list[Task]:
        batch: list[Task] = []
        for _ in range(self._categories):
            group = self._groups[0]
            for _ in range(min(self._each, len(group))):
                batch.append(group[0])
                group.rotate(-1)
            self._groups.rotate(-1)
        return batch
