"""What a test of a given size can show."""

from __future__ import annotations

import math

from agentdescent import paired_interval

CHURN = 0.05
"""The share of answers that an edit is assumed to break, and as many to fix, by chance."""


def smallest_gain(rows: int) -> float | None:
    """The least gain whose 95% interval would lie above zero on this many test rows."""
    churned = round(CHURN * rows)
    # The changes by chance alone give the interval this margin, so no smaller gain need be tried.
    least = max(1, int(1.95 * math.sqrt(2 * churned)))
    for fixed in range(least, rows - 2 * churned + 1):
        changes = [1] * (fixed + churned) + [-1] * churned + [0] * (rows - fixed - 2 * churned)
        if paired_interval([0] * rows, changes)[0] > 0:
            return fixed / rows
    return None
