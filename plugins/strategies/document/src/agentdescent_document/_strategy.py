"""Proposals as edits to single blocks."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from agentdescent import BaseStrategy, ConfigError, ProposalRefused
from agentdescent_document._commands import INSTRUCTIONS, Command, command_of, cut
from agentdescent_document._draft import Draft
from agentdescent_document._invariants import check
from agentdescent_document._layout import Blocks, in_order, join
from agentdescent_document._markdown import plain
from agentdescent_document._numbering import renumbered, unnumbered
from agentdescent_document._rewriting import rewrite
from agentdescent_document._source import BOM, Source, read

SOURCE = "_source"
_WHOLE = re.compile(r"<whole-document>(.*)</whole-document>", re.DOTALL)
# A shorter block, such as a heading, can appear in a proposal by chance.
_SHORTEST_QUOTE = 12


class Document(BaseStrategy):
    """Inserts, rewrites and deletes blocks of a Markdown text, and leaves the rest byte for byte.

    Give the text as `initial_state`. Placeholders, fenced code, front matter and lines that hold
    one tag never change. Nor does anything from `<!-- lock -->` to `<!-- /lock -->`, or a block
    that holds a phrase in `lock`; a heading that does locks its section. `max_chars` caps the text.
    """

    instructions = INSTRUCTIONS

    def __init__(self, *, lock: Sequence[str] = (), max_chars: int | None = None) -> None:
        if not isinstance(lock, list | tuple) or not all(
            isinstance(phrase, str) and phrase.strip() for phrase in lock
        ):
            raise ConfigError(f"lock must be a list of phrases from the document, not {lock!r}")
        if max_chars is not None and max_chars < 1:
            raise ConfigError(f"max_chars must be at least 1, not {max_chars}")
        self.lock = tuple(lock)
        self.max_chars = max_chars

    @property
    def identity(self) -> dict[str, Any]:
        return {"lock": list(self.lock), "max_chars": self.max_chars}

    def initial(self) -> dict[str, str]:
        return self.parse("")

    def parse(self, text: str) -> dict[str, str]:
        """A key for each block, and the text itself, from which spacing and locks are read."""
        blocks = read(text, self.lock).blocks
        return {SOURCE: text} | {str(n): block.text for n, block in enumerate(blocks, 1)}

    def render(self, state: Mapping[str, str]) -> str:
        return join(self._source(state), blocks_of(state))

    def show(self, state: Mapping[str, str]) -> str:
        """The blocks under the numbers by which a proposal names them."""
        return self._labelled(state, "")

    def split(self, reply: str) -> list[str]:
        return cut(reply) or [reply]

    def edits(self, state: Mapping[str, str], proposal: str) -> dict[str, str | None]:
        draft = Draft(self._source(state), blocks_of(state))
        if whole := _WHOLE.fullmatch(proposal.strip()):
            rewrite(draft, whole[1])
            return draft.ops
        shown = ["0", *in_order(draft.blocks)]
        anchors = list(shown)
        for command in [*map(command_of, cut(proposal))] or _addition(draft.blocks, proposal):
            number, text = command.number, self._tidied(plain(command.text))
            if not (command.verb != "insert") <= number < len(shown):
                raise ProposalRefused("unmatched", f"there is no block {number} to {command.verb}")
            if command.verb == "insert":
                if unnumbered(text) not in (unnumbered(plain(b)) for b in draft.blocks.values()):
                    anchors[number] = draft.insert(anchors[number], text)
            elif shown[number] in draft.source.locked:
                raise ProposalRefused("locked", f"block {number} is locked")
            elif command.verb == "delete":
                draft.delete(shown[number])
            else:
                draft.replace(shown[number], text)
        return draft.ops

    def validate(self, state: Mapping[str, str]) -> None:
        for key, text in self._source(state).locked.items():
            if state.get(key) != text:
                raise ProposalRefused("locked", f"the block {text[:40]!r} is locked")
        check(state.get(SOURCE, "").removeprefix(BOM), self.render(state).removeprefix(BOM))

    def _labelled(self, state: Mapping[str, str], prefix: str) -> str:
        source, blocks = self._source(state), blocks_of(state)
        keys = in_order(blocks)
        blocks = renumbered(source, blocks, keys)
        return "\n\n".join(
            f"[{prefix}{number}{' locked' * (key in source.locked)}] {plain(blocks[key])}"
            for number, key in enumerate(keys, 1)
        )

    def _tidied(self, text: str) -> str:
        """An edit's text as a block holds it."""
        return text

    def _source(self, state: Mapping[str, str]) -> Source:
        return read(state.get(SOURCE, ""), self.lock)


def blocks_of(state: Mapping[str, str]) -> Blocks:
    blocks = dict(state)
    blocks.pop(SOURCE, None)
    return blocks


def _addition(blocks: Blocks, proposal: str) -> list[Command]:
    """A proposal with no tags goes at the end, unless it is the document written out again."""
    text, known = plain(proposal.strip()), [plain(block) for block in blocks.values()]
    if not text or text in known:
        return []
    if any(len(block) >= _SHORTEST_QUOTE and block in text for block in known):
        raise ProposalRefused("malformed", "the proposal repeats the text, and names no block")
    return [Command("insert", len(in_order(blocks)), text)]
