"""Fisher's sign-flip test, computed exactly. On scores of 0 and 1 it is McNemar's exact test."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

# Gains are rounded to whole steps so that their sum has few values. Rounding treats a gain and a
# loss alike, so the test stays exact.
_STEPS = 60


def chance_of_gain(gains: Sequence[float]) -> float:
    """The chance of a total this high if each task's change were as likely to be its opposite."""
    changes = np.round(gains, 9)
    if not changes.any():
        return 1.0
    steps = np.rint(changes / np.abs(changes).max() * _STEPS).astype(int)
    steps //= np.gcd.reduce(steps)
    chances = np.ones(1)  # of each total that the favourable changes can reach
    for size in np.sort(np.abs(steps[steps != 0])):
        gap = np.zeros(size)
        chances = (np.concatenate([chances, gap]) + np.concatenate([gap, chances])) / 2
    return min(1.0, float(chances[steps[steps > 0].sum() :].sum()))
