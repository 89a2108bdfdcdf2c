"""Numbers an ordered list anew when items have been inserted or deleted.

Numbers are changed in the rendering only, so that any subset of edits is numbered rightly. A state
that release 0.1.0 stored must render as it did, so an edit leaves a mark that such a state never
has: an inserted item's key ends in `ITEM`, and a deleted item's key stays, with no text.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from itertools import groupby

from agentdescent_document._source import Source

ITEM = "n"

_NUMBER = re.compile(r"(0|[1-9][0-9]{0,2})[.)](?=\s)")


def is_numbered(text: str) -> bool:
    return bool(_NUMBER.match(text))


def unnumbered(text: str) -> str:
    match = _NUMBER.match(text)
    return text[match.end() :] if match else text


def is_counted(source: Source, key: str) -> bool:
    """Whether a block is an item whose number comes from its place in its list."""
    return key.endswith(ITEM) or key in _first_items(source)


def with_number_of(old: str, new: str) -> str:
    """An item's new text under its old number, if both have one."""
    match = _NUMBER.match(old)
    return match[0] + unnumbered(new) if match and is_numbered(new) else new


def renumbered(source: Source, blocks: dict[str, str], keys: list[str]) -> dict[str, str]:
    """The blocks with each changed list counted anew. `keys` are those with text, in order."""
    inserted = [key for key in keys if key.endswith(ITEM)]
    if not inserted and "" not in blocks.values():
        return blocks
    firsts, result = _first_items(source), dict(blocks)
    shortened = {first for key, first in firsts.items() if blocks.get(key) == ""}
    for first, items in _lists(firsts, blocks, keys).items():
        if first not in shortened and not any(key.endswith(ITEM) for key in items):
            continue
        opening = source.blocks[int(first) - 1].text if first in firsts else blocks[first]
        start = _number(opening) if first in firsts else 1
        mark = opening.lstrip("0123456789")[0]
        texts = {key: f"{n}{mark}{unnumbered(blocks[key])}" for n, key in enumerate(items, start)}
        if all(text == blocks[key] for key, text in texts.items() if key in source.locked):
            result |= texts
    return result


def _number(text: str) -> int:
    match = _NUMBER.match(text)
    return int(match[1]) if match else -1


@lru_cache(maxsize=128)
def _first_items(source: Source) -> dict[str, str]:
    """For each item of a list in the source that counts up by one, the key of its first item."""
    firsts: dict[str, str] = {}
    first, expected = "", None
    numbers = [(str(n), _number(block.text)) for n, block in enumerate(source.blocks, 1)]
    for are_items, group in groupby(numbers, lambda pair: pair[1] >= 0):
        keys, run = zip(*group, strict=True)
        if are_items and run == tuple(range(run[0], run[-1] + 1)):
            # A list may go on after a paragraph or a fence.
            first, expected = first if run[0] == expected else keys[0], run[-1] + 1
            firsts |= dict.fromkeys(keys, first)
    return firsts


def _lists(firsts: dict[str, str], blocks: dict[str, str], keys: list[str]) -> dict[str, list[str]]:
    """The items of each list, by the key of the item that it began with."""
    lists = defaultdict(list)
    first = ""
    for are_items, group in groupby(keys, lambda key: is_numbered(blocks[key])):
        run = list(group)
        own = [key for key in run if key.isdigit()]
        if not are_items or not all(key in firsts for key in own):
            continue
        if own:
            first = firsts[own[0]]
        elif not first or _number(blocks[run[0]]) <= 1:
            first = run[0]
        for key in run:
            first = firsts.get(key, first)
            lists[first].append(key)
    return lists
