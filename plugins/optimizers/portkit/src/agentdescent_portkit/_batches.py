"""Training batches."""

import random
from collections.abc import Sequence

from agentdescent import Task


def epoch_batches(
    tasks: Sequence[Task], size: int, rng: random.Random, *, pad: bool = False
) -> list[list[Task]]:
    """One shuffled pass over the tasks. With `pad`, the first tasks fill up the last batch."""
    order = rng.sample(list(tasks), len(tasks))
    if pad and len(order) > size:
        order += order[: -len(order) % size]
    return [order[start : start + size] for start in range(0, len(order), size)]
