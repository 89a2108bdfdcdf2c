"""SkillOpt's learning rate, which is a count of edits."""

import math
from typing import Literal

Schedule = Literal["cosine", "linear", "constant", "autonomous"]
UNLIMITED = 999


def edit_budget(
    step: int, total_steps: int, schedule: Schedule = "cosine", max_lr: int = 4, min_lr: int = 2
) -> int:
    """The most edits that a step may apply. Steps count from 1, and may pass `total_steps`."""
    if schedule == "autonomous":
        return UNLIMITED
    if schedule == "constant" or total_steps <= 1:
        return max_lr
    t = min(step, total_steps) / total_steps
    if schedule == "linear":
        return max(min_lr, round(max_lr + (min_lr - max_lr) * t))
    return max(min_lr, round(min_lr + (max_lr - min_lr) * (1 + math.cos(math.pi * t)) / 2))
