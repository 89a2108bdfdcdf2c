"""Decides which call that was made stands for which that was expected."""

from __future__ import annotations

from collections.abc import Sequence

Likeness = Sequence[Sequence[float]]
"""A row for each expected call and a column for each that was made: 1 is a match, 0 is no pair."""
Pairs = dict[int, int]


def matches(likeness: Likeness) -> Pairs:
    """As many full matches as there can be. Taking the first that fits could use up another's."""
    holder: Pairs = {}

    def place(row: int, tried: set[int]) -> bool:
        fitting = [column for column, value in enumerate(likeness[row]) if value == 1]
        for column in sorted(fitting, key=holder.__contains__):
            if column not in tried:
                tried.add(column)
                if column not in holder or place(holder[column], tried):
                    holder[column] = row
                    return True
        return False

    for row in range(len(likeness)):
        place(row, set())
    return {row: column for column, row in holder.items()}


def matches_in_order(likeness: Likeness) -> Pairs:
    """The longest run of full matches that are in the same order on both sides."""
    above: list[Pairs] = [{}] * (1 + max(map(len, likeness), default=0))
    for row, values in enumerate(likeness):
        best: list[Pairs] = [{}]
        for column, value in enumerate(values):
            longer = above[column] | {row: column} if value == 1 else {}
            best.append(max(best[column], above[column + 1], longer, key=len))
        above = best
    return above[-1]


def with_the_rest(likeness: Likeness, pairs: Pairs) -> Pairs:
    """These pairs, and then the nearest ones among the calls that are left."""
    cells = [(-v, r, c) for r, values in enumerate(likeness) for c, v in enumerate(values) if v]
    pairs = dict(pairs)
    for _, row, column in sorted(cells):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return pairs
