"""What the two kinds of file share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from operator import eq

Ops = dict[str, str | None]


def common_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """How many items the two begin with in common, and how many more they end with."""
    head = sum(takewhile(bool, map(eq, one, other)))
    return head, sum(takewhile(bool, map(eq, reversed(one[head:]), reversed(other[head:]))))
