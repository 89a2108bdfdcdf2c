"""What a test of a given size can show."""

from __future__ import annotations

import math
from bisect import bisect_left

from agentdescent import paired_interval

CHURN = 0.05
"""The share of answers that an edit is assumed to break, and as many to fix, by chance."""


def smallest_gain(rows: int) -> float | None:
    """The least gain whose 95% interval would lie above zero on this many test rows."""
    churned = round(CHURN * rows)

    def is_shown(fixed: int) -> bool:
        changes = [1] * (fixed + churned) + [-1] * churned + [0] * (rows - fixed - 2 * churned)
        return paired_interval([0] * rows, changes)[0] > 0

    # The interval's margin is under twice the root of the rows, so no larger gain need be tried.
    gains = range(1, min(rows - 2 * churned, 2 * math.isqrt(rows) + 4) + 1)
    least = bisect_left(gains, True, key=is_shown)
    return gains[least] / rows if least < len(gains) else None
