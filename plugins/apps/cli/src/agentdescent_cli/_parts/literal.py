"""A string as a file spells it, and the least change to that spelling that gives another."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from attrs import frozen

FIELD = "\ufffc"
"""Stands in a value for what the program fills in, such as `{name}` in an f-string."""

Splice = tuple[int, int, str]
"""A start, an end, and the text to put between them."""

_WORD = re.compile(r"\S+\s*|\s+")
_BETWEEN_PIECES = re.compile(r"""("{3}|'{3}|["'`])[\s+]*f?\1""")


@frozen
class Quoting:
    """`special` matches what does not stand for itself, which `decode` reads as one character.

    `encode(text, strict)` spells a text. If `strict`, it escapes all that could be misread.
    """

    special: str
    decode: Callable[[str], str]
    encode: Callable[[str, bool], str]


@frozen
class Piece:
    """What lies between one pair of quotes."""

    start: int
    end: int
    quoting: Quoting

    def units(self, source: str) -> list[tuple[str, str]]:
        """Each character as it is spelled and as it is read. A continued line reads as none."""
        found = re.finditer(f"({self.quoting.special})|.", source[self.start : self.end], re.DOTALL)
        return [(unit[0], self.quoting.decode(unit[0]) if unit[1] else unit[0]) for unit in found]

    def value(self, source: str) -> str:
        spelled, quoting = source[self.start : self.end], self.quoting
        return re.sub(quoting.special, lambda unit: quoting.decode(unit[0]), spelled, flags=re.S)


@frozen
class Literal:
    """One string, perhaps of several pieces. `refusal` says why it cannot be rewritten.

    A string whose style depends on its text has no pieces, and `rewrite` spells a whole new value.
    """

    start: int
    value: str
    pieces: Sequence[Piece]
    refusal: str = ""
    rewrite: Callable[[str], Splice] | None = None


def literal_of(source: str, pieces: Sequence[Piece], refusal: str = "") -> Literal:
    value = "".join(piece.value(source) for piece in pieces)
    return Literal(pieces[0].start, value, pieces, refusal)


def newline_of(source: str) -> str:
    return "\r\n" if 2 * source.count("\r\n") > source.count("\n") else "\n"


def spliced(text: str, splices: Sequence[Splice]) -> str:
    for start, end, new in sorted(splices, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def respelled(
    source: str, literal: Literal, splices: Sequence[Splice], strict: bool
) -> Iterator[Splice]:
    """The splices to the source that make these splices to the literal's value."""
    if literal.rewrite:
        yield literal.rewrite(spliced(literal.value, splices))
        return
    units = [piece.units(source) for piece in literal.pieces]
    bodies = [[spelled for spelled, _ in own] for own in units]
    cells = [(n, at) for n, own in enumerate(units) for at, (_, read) in enumerate(own) if read]
    for first, last, text in splices:
        old = literal.value[first:last]
        for start, end, new in [(0, len(old), text)] if strict else _differences(old, text):
            for n, at in cells[first + start : first + end]:
                bodies[n][at] = ""
            # New words follow the character before them, if that is the part's own.
            follows = start == end > 0
            n, at = cells[first + start - follows]
            new_spelling = literal.pieces[n].quoting.encode(new, strict)
            bodies[n][at] = (
                bodies[n][at] + new_spelling if follows else new_spelling + bodies[n][at]
            )
    for n, piece in enumerate(literal.pieces):
        start, body = piece.start, "".join(bodies[n])
        if body == source[start : piece.end]:
            continue
        if n and not body and _BETWEEN_PIECES.fullmatch(source, literal.pieces[n - 1].end, start):
            start = literal.pieces[n - 1].end  # An emptied piece loses its quotes too.
        yield start, piece.end, body


def _differences(old: str, new: str) -> Iterator[Splice]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    position = 0
    for verb, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        gone, added = "".join(before[start:end]), "".join(after[new_start:new_end])
        if verb != "equal":
            kept = len([*takewhile(bool, map(eq, gone, added))])
            yield position + kept, position + len(gone), added[kept:]
        position += len(gone)
