"""Ways to list guesses, the likeliest first. A set of edits is an integer, with a bit for each."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from heapq import heappop, heappush
from itertools import islice
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")
H = TypeVar("H", bound=Hashable)


def members(edits: int) -> list[int]:
    return [index for index, bit in enumerate(reversed(f"{edits:b}")) if bit == "1"]


def likeliest(odds: Mapping[int, float]) -> Iterator[int]:
    """Every set, by falling chance, where each edit is in it with these log odds."""
    best = sum(1 << edit for edit, value in odds.items() if value > 0)
    yield best
    flips = sorted((abs(value), 1 << edit) for edit, value in odds.items())
    heap = [(cost, 0, best ^ bit) for cost, bit in flips[:1]]
    while heap:
        cost, last, edits = heappop(heap)
        yield edits
        if last + 1 < len(flips):
            (paid, flipped), (more, bit) = flips[last : last + 2]
            heappush(heap, (cost + more, last + 1, edits ^ bit))
            heappush(heap, (cost + more - paid, last + 1, edits ^ bit ^ flipped))


def in_turn(sources: Iterable[Iterable[A]]) -> Iterator[A]:
    """One item of each source, and then the next of each."""
    waiting = deque(map(iter, sources))
    while waiting:
        for item in islice(source := waiting.popleft(), 1):
            yield item
            waiting.append(source)


def pairs(firsts: Iterable[A], seconds: Iterable[B]) -> Iterator[tuple[A, B]]:
    """Every pair, by the product of its two ranks. Neither side is read before it is needed."""
    left, right = iter(firsts), iter(seconds)
    rows, columns = [*islice(left, 1)], [*islice(right, 1)]
    heap = [(1, 0, 0)] if rows and columns else []
    while heap:
        _, row, column = heappop(heap)
        yield rows[row], columns[column]
        if not column:
            rows += islice(left, 1)
            if row + 1 < len(rows):
                heappush(heap, (row + 2, row + 1, 0))
        if column + 1 == len(columns):
            columns += islice(right, 1)
        if column + 1 < len(columns):
            heappush(heap, ((row + 1) * (column + 2), row, column + 1))


def distinct(items: Iterable[H]) -> Iterator[H]:
    seen: set[H] = set()
    for item in items:
        if item not in seen:
            seen.add(item)
            yield item
