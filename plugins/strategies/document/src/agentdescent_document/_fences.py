"""Finds fenced code. Every edit is checked for it, so only the text around a fence is parsed."""

from __future__ import annotations

import re
from functools import lru_cache

from agentdescent_document._markdown import PARSER, plain

Fence = tuple[str, str]

# Unless a fence is open, each of these ends all lists and quotes, so parsing can begin there.
_OPENING_AT_MARGIN = re.compile(r"`{3,}[^`\n]*\n|~{3,}")
_AFTER_BLANK_LINE = re.compile(r"\n\n(?=[^ \t\n])")


def fences(text: str) -> list[Fence]:
    """The language and the content of each fenced block."""
    text, end = plain(text), 0
    marks = re.compile("```|~~~" if "~~~" in text else "```")  # One literal is faster to find.
    found: list[Fence] = []
    while mark := marks.search(text, end):
        start = text.rfind("\n", 0, mark.start()) + 1
        at_margin = bool(_OPENING_AT_MARGIN.match(text, start))
        if not at_margin:
            starts = (gap.end() for gap in _AFTER_BLANK_LINE.finditer(text, end, mark.end()))
            start = max(starts, default=end)
        position = mark.start()
        while True:
            end = _line_end(text, position) if at_margin else _stretch_end(text, position)
            inside, open_mark = _parse(text[start:end], is_last=end == len(text))
            if not open_mark:
                break
            position = text.find(open_mark, end)
            if position < 0:
                position = len(text)
        found += inside
    return found


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _stretch_end(text: str, position: int) -> int:
    gap = _AFTER_BLANK_LINE.search(text, position)
    return gap.end() if gap else len(text)


@lru_cache(maxsize=2048)
def _parse(piece: str, is_last: bool) -> tuple[tuple[Fence, ...], str]:
    """A piece's fences, and the mark that would close the last one if it runs past the piece."""
    # The added line stands for the text that follows. An open fence takes it in.
    tokens = PARSER.parse(piece if is_last else f"{piece}more\n")
    is_open = not is_last and tokens[-1].type == "fence"
    found = tuple((token.info, token.content) for token in tokens if token.type == "fence")
    return found, tokens[-1].markup if is_open else ""
