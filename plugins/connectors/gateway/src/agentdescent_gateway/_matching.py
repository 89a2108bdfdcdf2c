"""Finds a text in a request as an agent really sends it: respaced, and with its slots filled."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from agentdescent import placeholders

_DISTINCTIVE_WORDS = 2


class Found(NamedTuple):
    start: int
    end: int
    core: tuple[int, int]
    """The span without any slot at either end, since such a slot takes in whatever is there."""
    values: dict[str, str]


class Pattern:
    def __init__(self, text: str) -> None:
        names = placeholders(text)
        pieces = _slots(names).split(text) if names else [text]
        literals, self._slots = pieces[::2], pieces[1::2]
        words = " ".join(literals).split()
        self.length = sum(map(len, words))
        """In characters, without its slots and spaces."""
        self._longest_word = max(words, key=len, default="")
        self._open_ends = not literals[0], not literals[-1]
        # A short text must not be found inside a longer word. Some scripts have no such edge.
        before = "(?<![A-Za-z0-9_])" * bool(re.match("[A-Za-z0-9]", text[:1]))
        after = "(?![A-Za-z0-9_])" * bool(re.match("[A-Za-z0-9]", text[-1:]))
        self._exact = re.compile(before + _spaced(text) + after)
        self._filled = _filled(before, literals) if self._slots else None

    def find(self, text: str) -> list[Found]:
        if not self.length or self._longest_word not in text:
            return []
        if exact := [*self._exact.finditer(text)]:
            return [Found(*match.span(), match.span(), {}) for match in exact]
        return [*map(self._found, self._filled.finditer(text))] if self._filled else []

    def _found(self, match: re.Match[str]) -> Found:
        start = match.end(1) if self._open_ends[0] else match.start()
        end = match.start(len(self._slots)) if self._open_ends[1] else match.end()
        values = dict(zip(self._slots, match.groups(), strict=True))
        return Found(*match.span(), (start, end), values)


pattern_of = lru_cache(256)(Pattern)


def fill(text: str, values: dict[str, str]) -> str:
    return _slots([*values]).sub(lambda slot: values[slot[0]], text) if values else text


def _filled(before: str, literals: list[str]) -> re.Pattern[str]:
    # Atomic groups keep the search from trying every way to fill the slots.
    rest = [f"(?>(.*?){_spaced(literal)})" for literal in literals[1:]]
    if not literals[-1]:
        rest[-1] = r"(.*\S|)"
    elif len(literals[-1].split()) >= _DISTINCTIVE_WORDS:  # the value may quote these words
        value = r"(.*\S|)" if literals[-1][0].isspace() else "(.*)"
        rest[-1] = value + _spaced(literals[-1])
    opening = before + _spaced(literals[0]) if literals[0] else r"\A"
    return re.compile(opening + "".join(rest), re.DOTALL)


def _spaced(text: str) -> str:
    """Agents indent, wrap and dedent their prompts, so any space stands for any other."""
    return r"\s+".join(map(re.escape, re.split(r"\s+", text)))


def _slots(names: list[str]) -> re.Pattern[str]:
    return re.compile("(" + "|".join(map(re.escape, sorted(names, key=len, reverse=True))) + ")")
