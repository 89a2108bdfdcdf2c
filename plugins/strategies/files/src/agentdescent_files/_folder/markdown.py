"""A Markdown file as the blocks of a `document`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache

from agentdescent import ConfigError, ProposalRefused
from agentdescent_document import Document
from agentdescent_files._folder.common import Ops, common_ends

_DOCUMENT = Document()
_SOURCE = "_source"
_LABEL = re.compile(r"^\[[0-9]+(?: locked)?\] ", re.MULTILINE)


def is_markdown(path: str, text: str) -> bool:
    """A file with an unpaired lock comment cannot be cut into blocks, and is edited as text."""
    with suppress(ConfigError):
        return path.lower().endswith((".md", ".markdown")) and bool(_parsed(text))
    return False


class MarkdownFile:
    """`edits` has blocks by their places. One that is absent is as in `base`, and "" is deleted."""

    def __init__(self, base: str, edits: Mapping[str, str]) -> None:
        self._seed = _parsed(base)
        self._state = self._seed | dict(edits)

    @property
    def unedited(self) -> dict[str, str]:
        """The blocks of `base`."""
        return {place: text for place, text in self._seed.items() if place != _SOURCE}

    @cached_property
    def text(self) -> str:
        if self._state == self._seed:
            return self._seed[_SOURCE]
        return _DOCUMENT.render(self._state)

    @cached_property
    def shown(self) -> str:
        return _DOCUMENT.show(self._state) + "\n"

    def block_edits(self, commands: str, allowed: tuple[str, ...]) -> Ops:
        """The ops for a proposal in `document`'s form. It may break only the `allowed` rules."""
        ops = self._marked(_DOCUMENT.edits(self._state, commands))
        # An exact replacement may have changed fenced code, which a document would never allow.
        if not _fault(self._state, allowed) and (fault := _fault(self._with(ops), allowed)):
            raise fault
        return ops

    def unlabelled(self, text: str) -> str:
        """A new text for the file, less the numbers if it was copied from the `shown` text."""
        if not _LABEL.match(text) or _LABEL.match(self.text):
            return text
        return _DOCUMENT.render(self._with(self._rewritten(_LABEL.sub("", text))))

    def edits_to(self, text: str) -> Ops | None:
        """The ops that give exactly this text, if there are any."""
        for attempt in (self._rewritten, self._one_block):
            with suppress(ProposalRefused):
                if _DOCUMENT.render(self._with(ops := attempt(text))) == text:
                    return ops
        return None

    def _rewritten(self, text: str) -> Ops:
        proposal = f"<whole-document>{text}</whole-document>"
        return self._marked(_DOCUMENT.edits(self._state, proposal))

    def _one_block(self, text: str) -> Ops:
        """A new text for the block that holds the whole change, even if that is fenced code."""
        old = self.text
        same_start, same_end = common_ends(old, text)
        for place, block in self._state.items():
            start = old.rfind(block, 0, same_start + len(block))
            end = start + len(block)
            if block and place != _SOURCE and start >= 0 and end >= len(old) - same_end:
                return {place: text[start : end + len(text) - len(old)]}
        return {}

    def _marked(self, ops: Ops) -> Ops:
        return {place: text or ("" if place in self._seed else None) for place, text in ops.items()}

    def _with(self, ops: Ops) -> dict[str, str]:
        return {place: text for place, text in {**self._state, **ops}.items() if text is not None}


@lru_cache(maxsize=1024)
def _parsed(text: str) -> dict[str, str]:
    return _DOCUMENT.parse(text)


def _fault(state: Mapping[str, str], allowed: tuple[str, ...]) -> ProposalRefused | None:
    try:
        _DOCUMENT.validate(state)
    except ProposalRefused as refusal:
        return None if refusal.cause in allowed else refusal
    return None
