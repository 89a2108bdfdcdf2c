"""Bounds the page's size whatever the run holds, and keeps count of what that leaves out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup

from agentdescent.traces import text_of

MEGABYTES = {"examples": 32, "images": 12, "fixed": 6, "broken": 6, "diff": 8}
"""What each part of the page may take. `fixed` and `broken` are the evidence for edits. Any other
list may take one megabyte."""
LONGEST_TEXT = 1_000_000


class Room:
    """Every list in the page goes through `rows`, and every text of the run through `clip`."""

    def __init__(self) -> None:
        self.clipped = 0
        self._spent: Counter[str] = Counter()
        self._full: set[str] = set()
        self._shown: Counter[str] = Counter()
        self._total: Counter[str] = Counter()

    @property
    def left_out(self) -> list[str]:
        return [
            f"{total - self._shown[what]:,} of the {total:,} {what}"
            for what, total in self._total.items()
            if self._shown[what] < total
        ]

    def rows(
        self,
        items: Sequence[Any],
        what: str,
        row: Callable[[Any], str],
        part: str | None = None,
        most: int | None = None,
    ) -> list[Markup]:
        """The first items that fit, each rendered by the macro `row`.

        Lists that share a `part` are served in turn, so none gets a row once an earlier one has
        lost any for lack of space.
        """
        part, rows = part or what, []
        for item in items[:most]:
            if part in self._full:
                break
            before, html = self._spent.total(), Markup(row(item))
            size = len(html.encode()) - (self._spent.total() - before)  # less the parts within it
            if self.take(part, size):
                rows.append(html)
            elif size <= _bytes(part):  # one that would never fit must not shut out the rest
                self._full.add(part)
        self.note(len(rows), len(items), what)
        return rows

    def take(self, part: str, size: int) -> bool:
        if fits := self._spent[part] + size <= _bytes(part):
            self._spent[part] += size
        return fits

    def note(self, shown: int, total: int, what: str) -> None:
        self._shown[what] += shown
        self._total[what] += total

    def clip(self, value: object, length: int = LONGEST_TEXT) -> str:
        if len(text := text_of(value)) <= length:
            return text
        self.clipped += 1
        return f"{text[:length]}… [{len(text) - length:,} more characters]"


def _bytes(part: str) -> int:
    return MEGABYTES.get(part, 1) * 1_000_000
