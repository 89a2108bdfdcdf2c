"""A document's blocks while a proposal is applied to them."""

from __future__ import annotations

from agentdescent import ConfigError
from agentdescent_document._layout import Blocks, key_after
from agentdescent_document._markdown import plain
from agentdescent_document._numbering import ITEM, is_counted, is_numbered, with_number_of
from agentdescent_document._source import Source, cut_up


class Draft:
    """Collects `ops`. `insert` and `replace` return the key of the last block that they wrote."""

    def __init__(self, source: Source, blocks: Blocks) -> None:
        self.source, self.blocks = source, dict(blocks)
        self.ops: dict[str, str | None] = {}

    def insert(self, anchor: str, text: str) -> str:
        for block in _items(text):
            anchor = key_after(anchor, self.blocks, block) + ITEM * is_numbered(block)
            self.ops[anchor] = self.blocks[anchor] = block
        return anchor

    def replace(self, key: str, text: str) -> str:
        old, added = plain(self.blocks[key]), []
        if is_counted(self.source, key):
            text, *added = _items(text)
            text = with_number_of(old, text)
        if text != old:
            self.ops[key] = text
        for item in added:
            key = self.insert(key, item)
        return key

    def delete(self, key: str) -> None:
        self.ops[key] = "" if key.isdigit() and is_counted(self.source, key) else None


def _items(text: str) -> list[str]:
    """Each item of a numbered list, so that each is counted. Any other text stays whole."""
    if not is_numbered(text):
        return [text]
    try:
        items = [block.text for block in cut_up(text).blocks]
    except ConfigError:  # It holds a lock, for which the edit will be refused.
        return [text]
    return items if all(map(is_numbered, items)) else [text]
