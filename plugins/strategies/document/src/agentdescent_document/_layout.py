"""Where blocks stand, and how they are joined.

A block's key is its place, as a decimal number. The source's blocks are 1, 2, 3 and so on, and an
inserted block has a fraction. No edit moves another, so any subset of edits makes a document.
"""

from __future__ import annotations

import math
import re
from decimal import MAX_PREC, Context, Decimal, localcontext
from functools import lru_cache
from itertools import pairwise

from attrs import evolve

from agentdescent import ConfigError, rule_id
from agentdescent_document._markdown import NEWLINE, is_item, is_tag
from agentdescent_document._numbering import ITEM, renumbered
from agentdescent_document._source import Block, Source

Blocks = dict[str, str]

_PLACE = re.compile(rf"(0|[1-9][0-9]*)(\.[0-9]+{ITEM}?)?")
_WIDEST_STEP = Decimal("0.01")


def in_order(blocks: Blocks) -> list[str]:
    return [key for key in sorted(blocks, key=_place) if blocks[key].strip()]


def key_after(anchor: str, blocks: Blocks, text: str) -> str:
    """A new place straight after `anchor`. It depends on the text, so two inserts do not clash."""
    low = _place(anchor)
    high = min([Decimal(int(low) + 1), *(p for p in map(_place, blocks) if p > low)])
    share = Decimal(500_000 + int(rule_id(text)[1:], 16) % 400_000).scaleb(-6)
    with localcontext(prec=MAX_PREC):
        return f"{low + Context(prec=6).multiply(min(high - low, _WIDEST_STEP), share):f}"


def join(source: Source, blocks: Blocks) -> str:
    keys, parts, written = in_order(blocks), [source.lead], source.written
    blocks = renumbered(source, blocks, keys)
    for pair in pairwise(keys):
        # Nearly every block is unchanged and still has its neighbour, so it is copied whole.
        known = written.get(pair)
        if known and known[0] == blocks[pair[0]]:
            parts.append(known[1])
            continue
        block, following = (_dressed(source, key, blocks[key]) for key in pair)
        parts += [block.indent, block.text, block.trail, block.newline or source.newline]
        parts.append(_gap(source, _place(pair[0]), _place(pair[1]), block.text, following.text))
    if keys:
        last = _dressed(source, keys[-1], blocks[keys[-1]])
        parts += [last.indent, last.text, last.trail]
        parts += [block.newline + block.gap for block in source.blocks[-1:]]
    return "".join(parts)


@lru_cache(maxsize=1 << 16)
def _place(key: str) -> Decimal:
    if not _PLACE.fullmatch(key):
        raise ConfigError(f"{key!r} is no block of a document; give initial_state as text")
    return Decimal(key.removesuffix(ITEM))


def _dressed(source: Source, key: str, text: str) -> Block:
    """A block keeps the space around the one it replaces. A new one takes the indent above it."""
    number = int(_place(key))
    original = source.blocks[number - 1] if 0 < number <= len(source.blocks) else Block("")
    if key != str(number):
        original = Block("", original.indent)
    return evolve(
        original, text=text if text == original.text else NEWLINE.sub(source.newline, text)
    )


def _gap(source: Source, start: Decimal, end: Decimal, above: str, below: str) -> str:
    """The blank lines between two blocks: the source's own, or ones like those nearby."""
    crossed = list(pairwise(source.blocks[max(0, int(start) - 1) : math.ceil(end)]))
    if crossed and start == int(start) and end == start + 1:
        return crossed[0][0].gap
    if is_item(above) and is_item(below):
        gaps = [one.gap for one, other in crossed if is_item(one.text) and is_item(other.text)]
        return max(gaps, key=len, default="")
    gap = max((block.gap for block, _ in crossed), key=len, default=source.newline)
    # With no blank line, Markdown would read the text below as part of the item above.
    return gap or source.newline * (is_item(above) and not is_tag(below))
