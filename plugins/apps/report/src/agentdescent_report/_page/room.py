"""Keeps the page small whatever the run holds, and keeps count of what that leaves out."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup


class Room:
    """Every list in the page goes through `rows`, and every text of the run through `clip`.

    Rows are measured once rendered, so the templates' `kilobytes` add up to a bound on the file.
    """

    def __init__(self) -> None:
        self.left_out: list[str] = []
        self.clipped = 0

    def rows(
        self, items: Sequence[Any], what: str, most: int, kilobytes: int, row: Callable[[Any], str]
    ) -> list[Markup]:
        """The first items that fit, each rendered by the macro `row`."""
        rows: list[Markup] = []
        space = kilobytes * 1000
        for item in items[:most]:
            clipped, html = self.clipped, Markup(row(item))
            if (space := space - len(html.encode())) < 0:
                self.clipped = clipped
                break
            rows.append(html)
        self.note(len(rows), len(items), what)
        return rows

    def note(self, shown: int, total: int, what: str) -> None:
        if shown < total:
            self.left_out.append(f"{total - shown:,} of the {total:,} {what}")

    def clip(self, value: object, length: int) -> str:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if len(text) <= length:
            return text
        self.clipped += 1
        return f"{text[:length]}… [{len(text) - length:,} more characters]"
