"""A document of one line, such as a tool's description, which stays one line of plain text."""

from __future__ import annotations

import re
from collections.abc import Mapping

from agentdescent import ProposalRefused
from agentdescent_document._layout import in_order
from agentdescent_document._markdown import NEWLINE
from agentdescent_document._strategy import Document, blocks_of

_MARKER = re.compile(r"\s*(?:[-*+\u2022]|[0-9]{1,3}[.)]|#{1,6})\s+")
_FENCE = re.compile(r"^\s*(?:```|~~~)", re.MULTILINE)


def is_line(text: str) -> bool:
    return not (NEWLINE.search(text) or _MARKER.match(text) or _FENCE.match(text))


class Line(Document):
    """Its blocks are sentences, which are joined by spaces."""

    def render(self, state: Mapping[str, str]) -> str:
        source, blocks = self._source(state), blocks_of(state)
        seed = source.blocks[0]
        # An optimizer may merge two edits to a block into several lines.
        texts = [blocks[key] for key in in_order(blocks)]
        line = _sentences([text if text == seed.text else _flat(text) for text in texts])
        return f"{source.lead}{seed.indent}{line}{seed.trail}"

    def _tidied(self, text: str) -> str:
        if _FENCE.search(text):
            raise ProposalRefused("malformed", "one line cannot hold fenced code")
        return _flat(text)


def _flat(text: str) -> str:
    """A list's items become sentences, and lines that were only wrapped are joined again."""
    items: list[list[str]] = [[]]
    for line in NEWLINE.split(text):
        marker = _MARKER.match(line)
        if marker or not line.strip():
            items.append([])
        items[-1].append(line[marker.end() if marker else 0 :].strip())
    return _sentences([" ".join(lines).strip() for lines in items])


def _sentences(texts: list[str]) -> str:
    texts = [text for text in texts if text]
    closed = [text + "." * text.rstrip("\"')]`*")[-1:].isalnum() for text in texts[:-1]]
    return " ".join([*closed, *texts[-1:]])
