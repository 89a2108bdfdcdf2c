"""Finds a quoted text among a file's strings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from unicodedata import normalize

from attrs import frozen

from agentdescent import ConfigError
from agentdescent_cli._parts.literal import FIELD, Literal, Splice

_LEAST_ALIKE = 0.5


@frozen
class Passage:
    """A stretch of a string's value. It reads as `text` once its lines lose their `indent`."""

    literal: Literal
    start: int
    end: int
    text: str
    indent: str = ""

    @classmethod
    def whole(cls, literal: Literal) -> Passage:
        return cls(literal, 0, len(literal.value), literal.value)

    def overlaps(self, other: Passage) -> bool:
        return self.literal is other.literal and self.start < other.end and other.start < self.end

    def splice(self, text: str) -> Splice:
        return self.start, self.end, re.sub(r"\n(?=[^\n])", f"\n{self.indent}", text)


def find_passage(source: str, literals: Sequence[Literal], quoted: str) -> Passage:
    """The string that is the text, or else the one place where a string holds it."""
    text = quoted.strip()
    pattern = _pattern(text)
    found = [
        _passage(literal, match)
        for literal in literals
        for match in pattern.finditer(literal.value)
    ]
    whole = [each for each in found if each.end - each.start == len(each.literal.value.strip())]
    if not (found := whole or found):
        raise ConfigError(f"the text is not there{_nearest(literals, text)}")
    if len(found) > 1:
        lines = ", ".join(dict.fromkeys(str(_line(source, each)) for each in found[:5]))
        raise ConfigError(
            f"the text is there {len(found)} times (line {lines}); quote more of it, "
            "or have the file say it once"
        )
    return found[0]


def _pattern(text: str) -> re.Pattern[str]:
    """The text with any one indent on its later lines, as a docstring has.

    Space at the end of a line is not compared, since nobody sees it when they copy a text.
    """
    first, *rest = (line.rstrip(" \t\r") for line in text.split("\n"))
    pattern, indent = re.escape(first), r"([ \t]*)"
    for line in rest:
        pattern += r"[ \t\r]*\n"
        if line:
            pattern, indent = f"{pattern}{indent}{re.escape(line)}", r"(?:\1)"
    return re.compile(pattern)


def _passage(literal: Literal, match: re.Match[str]) -> Passage:
    indent = _indent(match)
    text = re.sub(rf"\n[ \t]{{0,{len(indent)}}}", "\n", match[0])
    return Passage(literal, *match.span(), text, indent)


def _indent(match: re.Match[str]) -> str:
    if match.groups():
        return match[1]
    before = match.string[: match.start()].rpartition("\n")[2]
    return "" if before.strip() else before


def _line(source: str, passage: Passage) -> int:
    literal = passage.literal
    if literal.start:
        return source.count("\n", 0, literal.start) + 1
    return literal.value.count("\n", 0, passage.start) + 1


def _nearest(literals: Sequence[Literal], text: str) -> str:
    """The line most like the first one of the text that no string holds."""
    known = [line.strip() for literal in literals for line in literal.value.splitlines()]
    lines = [line.strip() for line in text.splitlines()]
    unseen = [line for line in lines[1:-1] if line and line not in known]
    if not any(other.endswith(lines[0]) for other in known):
        unseen.insert(0, lines[0])
    if not any(other.startswith(lines[-1]) for other in known):
        unseen.append(lines[-1])
    missing = next(iter(unseen), None)
    if missing is None:
        return ", though each of its lines is; check their order and the space between them"
    words = missing.split()
    scores = ((SequenceMatcher(None, line.split(), words).ratio(), line) for line in known)
    score, nearest = max(scores, default=(0, ""))
    if score < _LEAST_ALIKE:
        return f": nothing is like {missing[:200]!r}"
    if normalize("NFC", nearest) == normalize("NFC", missing):
        return f": the file has {nearest[:200]!a} for {missing[:200]!a}, which only looks the same"
    note = ". The program fills in {...}, so quote a passage without it" * (FIELD in nearest)
    return f": the nearest to {missing[:200]!r} is {nearest.replace(FIELD, '{...}')[:200]!r}{note}"
