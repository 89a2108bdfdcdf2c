"""Any other text file, as replacements for stretches of its first text."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from agentdescent_files._folder.common import Ops, common_ends

# A change takes whole lines, but a very long line is cut after a sentence or a comma.
_UNIT = re.compile(r"[^\n]{0,200}(?:\n|\Z)|[^\n]*?(?:\n|[.,;] ?|\Z)")


class _Edit(NamedTuple):
    """New text for the characters of the first text from `start` to `end`."""

    start: int
    end: int
    rank: float
    """It orders the insertions at one offset."""
    text: str

    @classmethod
    def at(cls, place: str, text: str) -> _Edit:
        span, _, rank = place.partition("+")
        start, end = map(int, span.split("-"))
        return cls(start, end, float(rank or 0), text)

    @property
    def place(self) -> str:
        return f"{self.start}-{self.end}" + (f"+{self.rank}" if self.rank else "")

    @property
    def growth(self) -> int:
        return len(self.text) - (self.end - self.start)


class TextFile:
    """`edits` has each replacement by its place in `base`, so no edit moves another."""

    def __init__(self, base: str, edits: Mapping[str, str]) -> None:
        self._base = base
        self._edits = sorted(_Edit.at(place, text) for place, text in edits.items())

    @property
    def unedited(self) -> dict[str, str]:
        return {}

    @property
    def has_overlap(self) -> bool:
        return any(first.end > second.start for first, second in pairwise(self._edits))

    @cached_property
    def text(self) -> str:
        parts, done = [], 0
        for edit in self._edits:
            parts += [self._base[done : edit.start], edit.text]
            done = max(done, edit.end)
        return "".join([*parts, self._base[done:]])

    @property
    def shown(self) -> str:
        return self.text

    def edits_to(self, text: str) -> Ops | None:
        """The ops that give exactly this text, if there are any."""
        before = {edit.place: edit.text for edit in self._edits}
        edits = dict(before)
        # The last change goes first, so that the offsets of the others still hold.
        for start, end, new in reversed([*_changes(self.text, text)]):
            edits = TextFile(self._base, edits)._replaced(start, end, new)
        if TextFile(self._base, edits).text != text:
            return None
        return {p: edits.get(p) for p in before | edits if edits.get(p) != before.get(p)}

    def _replaced(self, start: int, end: int, new: str) -> dict[str, str]:
        """The edits once a stretch of the present text is replaced. Those in it become one."""
        earlier: list[_Edit] = []
        inside: list[_Edit] = []
        later: list[_Edit] = []
        low, high, shift = start, end, 0
        for edit in self._edits:
            at, shift = edit.start + shift, shift + edit.growth
            if at + len(edit.text) <= start:
                earlier.append(edit)
            elif at >= end:
                later.append(edit)
            else:
                inside.append(edit)
                low, high = min(low, at), max(high, at + len(edit.text))
        text = self.text[low:start] + new + self.text[end:high]
        first = low - sum(edit.growth for edit in earlier)
        last = high - sum(edit.growth for edit in earlier + inside)
        rank = 0.0
        if first == last:
            rank = inside[0].rank if inside else _rank(first, text, earlier, later)
        merged = [_Edit(first, last, rank, text)] * (text != self._base[first:last])
        return {edit.place: edit.text for edit in earlier + merged + later}


def _rank(offset: int, text: str, earlier: list[_Edit], later: list[_Edit]) -> float:
    """A rank between its neighbours'. It depends on the text, so two insertions do not clash."""
    low = max((edit.rank for edit in earlier if edit.start == edit.end == offset), default=0.0)
    high = min((edit.rank for edit in later if edit.start == edit.end == offset), default=1e6)
    share = 250_000 + zlib.crc32(text.encode(errors="replace")) % 500_000
    return low + (high - low) * share / 1e6


def _changes(old: str, new: str) -> Iterator[tuple[int, int, str]]:
    """Each stretch of `old` that differs, with the text that takes its place."""
    if not old.endswith("\n") and new.startswith((f"{old}\n", f"{old}\r\n")):
        yield len(old), len(old), new[len(old) :]  # The last line has only gained an ending.
        return
    before, after = ([unit for unit in _UNIT.findall(text) if unit] for text in (old, new))
    offsets = [0, *accumulate(map(len, before))]
    # difflib takes quadratic time, so it is given only what lies between the common ends.
    head, tail = common_ends(before, after)
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    for verb, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if verb != "equal":
            yield offsets[head + start], offsets[head + end], "".join(after[new_start:new_end])
