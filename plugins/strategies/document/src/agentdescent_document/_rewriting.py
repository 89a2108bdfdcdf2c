"""Turns a whole new text into edits to blocks, so that the source's locks and spacing hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from agentdescent import ConfigError, ProposalRefused
from agentdescent_document._draft import Draft
from agentdescent_document._layout import in_order
from agentdescent_document._markdown import is_item, plain
from agentdescent_document._numbering import unnumbered
from agentdescent_document._source import BOM, Block, cut_up

# Blocks with less in common than this are a deletion and an insertion, not a rewrite.
_LEAST_ALIKE = 0.3


def rewrite(draft: Draft, text: str) -> None:
    """Edit the draft until it says what `text` says."""
    rest, anchor = plain(text).removeprefix(BOM), "0"
    keys: list[str] = []
    for key in in_order(draft.blocks):
        if key not in draft.source.locked:
            keys.append(key)
            continue
        locked = plain(draft.blocks[key])
        # A model seldom copies the space at the end of a line.
        lines = r"[ \t]*\n".join(re.escape(line.rstrip()) for line in locked.split("\n"))
        if not (found := re.search(rf"^[^\S\n]*{lines}[^\S\n]*$", rest, re.MULTILINE)):
            raise ProposalRefused("locked", f"the block {locked[:60]!r} must stay as it is")
        _rewrite_stretch(draft, anchor, keys, rest[: found.start()])
        rest, anchor, keys = rest[found.end() :], key, []
    _rewrite_stretch(draft, anchor, keys, rest)


def _rewrite_stretch(draft: Draft, anchor: str, keys: list[str], text: str) -> None:
    try:
        new = cut_up(text).blocks
    except ConfigError as error:
        raise ProposalRefused("locked", "an edit cannot add a lock") from error
    old = [plain(draft.blocks[key]) for key in keys]
    done_old = done_new = 0
    for at_old, at_new in [*_pairs(old, [block.text for block in new]), (len(old), len(new))]:
        for key in keys[done_old:at_old]:
            draft.delete(key)
        for added in _joined(new[done_new:at_new]):
            anchor = draft.insert(anchor, added)
        if at_old < len(old):
            anchor = draft.replace(keys[at_old], new[at_new].text)
        done_old, done_new = at_old + 1, at_new + 1


def _pairs(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The places of the blocks that stayed or were reworded, in order."""
    matcher = SequenceMatcher(None, [*map(unnumbered, old)], [*map(unnumbered, new)], False)
    for verb, start, end, new_start, new_end in matcher.get_opcodes():
        if verb == "equal":
            yield from zip(range(start, end), range(new_start, new_end), strict=True)
        else:
            yield from _reworded(old, new, range(start, end), range(new_start, new_end))


def _reworded(old: list[str], new: list[str], rows: range, cols: range) -> list[tuple[int, int]]:
    """The most alike pair, and then the pairs before it and after it."""
    scores = ((_likeness(old[row], new[col]), row, col) for row in rows for col in cols)
    score, row, col = max(scores, key=lambda scored: scored[0], default=(0, 0, 0))
    if score < _LEAST_ALIKE:
        return []
    before = _reworded(old, new, range(rows.start, row), range(cols.start, col))
    after = _reworded(old, new, range(row + 1, rows.stop), range(col + 1, cols.stop))
    return [*before, (row, col), *after]


def _likeness(old: str, new: str) -> float:
    # A block keeps the space around the one that it replaces, which suits only its own kind.
    if (is_item(old), old.startswith("#")) != (is_item(new), new.startswith("#")):
        return 0
    before, after = (set(unnumbered(text).split()) for text in (old, new))
    return 2 * len(before & after) / max(1, len(before) + len(after))


def _joined(blocks: tuple[Block, ...]) -> Iterator[str]:
    """Each new item alone, and other new blocks together, with the space written between them."""
    for are_items, group in groupby(blocks, lambda block: is_item(block.text)):
        if are_items:
            yield from (block.text for block in group)
        else:
            yield "".join(f"{b.indent}{b.text}{b.trail}{b.newline}{b.gap}" for b in group).strip()
