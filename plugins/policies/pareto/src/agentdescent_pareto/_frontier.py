"""Frontiers of a table of scores, `rows[candidate][task]`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def undominated(rows: Sequence[Sequence[float]]) -> list[int]:
    """The rows that no other row matches everywhere and beats somewhere."""
    table = np.array(rows)
    return [
        i
        for i, row in enumerate(table)
        if not ((table >= row).all(axis=1) & (table > row).any(axis=1)).any()
    ]


def win_weights(rows: Sequence[Sequence[float]]) -> list[int]:
    """GEPA's sampling weight for each candidate, from `rows[candidate][task]`.

    A candidate wins each task on which it has the top score, ties included. From the lowest mean
    up, one whose every win is shared with a remaining candidate is removed, and weighs 0. A
    survivor weighs as many as it wins.
    """
    table = np.array(rows)
    wins = table == table.max(axis=0)
    winners = wins.sum(axis=0)
    for i in sorted(range(len(rows)), key=lambda i: (sum(rows[i]), wins[i].argmax())):
        if (winners[wins[i]] > 1).all():
            winners -= wins[i]
            wins[i] = False
    return [int(count) for count in wins.sum(axis=1)]
