"""The user's document, cut into blocks that join up again byte for byte."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise

from attrs import frozen

from agentdescent import ConfigError
from agentdescent_document._markdown import LOCK_MARK, NEWLINE, Outline, is_tag, outline

BOM = "\ufeff"


@frozen
class Block:
    """A block's text and the space around it. `gap` is the blank lines that follow."""

    text: str
    indent: str = ""
    trail: str = ""
    newline: str = ""
    gap: str = ""
    locked: bool = False


@frozen(eq=False)
class Source:
    """`lead` is whatever comes before the first block, and `newline` ends new lines."""

    lead: str
    blocks: tuple[Block, ...]
    newline: str

    @cached_property
    def locked(self) -> dict[str, str]:
        """The text of each locked block, by its key."""
        return {str(n): block.text for n, block in enumerate(self.blocks, 1) if block.locked}

    @cached_property
    def written(self) -> dict[tuple[str, str], tuple[str, str]]:
        """By the keys of a block and the next: its text, and that text with the space around it."""
        return {
            (str(n), str(n + 1)): (b.text, f"{b.indent}{b.text}{b.trail}{b.newline}{b.gap}")
            for n, b in enumerate(self.blocks[:-1], 1)
        }


@lru_cache(maxsize=128)
def read(text: str, lock: tuple[str, ...]) -> Source:
    """A document's source, which every rendering needs."""
    return cut_up(text, lock)


def cut_up(text: str, lock: tuple[str, ...] = ()) -> Source:
    found = outline(text.removeprefix(BOM))
    lines = found.lines
    written = [number for number, line in enumerate(lines) if line.strip()]
    starts = sorted(found.starts.intersection(written).union(written[:1]))
    spans = [range(*pair) for pair in pairwise([*starts, len(lines)])]
    regions = [*_marked(found), *_named(found, spans, lock)]
    # A locked region is one block, so that nothing can be inserted into it either.
    starts = [start for start in starts if not any(start in region[1:] for region in regions)]
    locked = found.verbatim.union(*regions)
    blocks = [
        _block("".join(lines[start:end]), start in locked)
        for start, end in pairwise([*starts, len(lines)])
    ]
    lead = BOM * text.startswith(BOM) + "".join(lines[: starts[0] if starts else None])
    newline = NEWLINE.search(text)
    return Source(lead, tuple(blocks), newline[0] if newline else "\n")


def _block(whole: str, locked: bool) -> Block:
    text = whole.strip()
    indent, _, after = whole.partition(text)
    trail, *gap = NEWLINE.split(after, maxsplit=1)
    newline = NEWLINE.search(after)
    return Block(
        text, indent, trail, newline[0] if newline else "", "".join(gap), locked or is_tag(text)
    )


def _marked(found: Outline) -> Iterator[range]:
    """The lines from each `<!-- lock -->` to its `<!-- /lock -->`."""
    opened = None
    for number, line in enumerate(found.lines):
        if number in found.verbatim or not (mark := LOCK_MARK.search(line)):
            continue
        if mark[0] != line.strip():
            raise ConfigError(f"line {number + 1}: put {mark[0]} on a line of its own")
        if bool(mark[1]) == (opened is None):
            cause = "closes no lock" if mark[1] else "is inside another lock"
            raise ConfigError(f"line {number + 1}: {mark[0]} {cause}")
        if opened is not None:
            yield range(opened, number + 1)
        opened = None if mark[1] else number
    if opened is not None:
        raise ConfigError(f"line {opened + 1}: this lock has no <!-- /lock --> after it")


def _named(found: Outline, spans: list[range], lock: tuple[str, ...]) -> Iterator[range]:
    """The lines of each block that holds one of the phrases; for a heading, of its section."""
    texts = [" ".join("".join(found.lines[s.start : s.stop]).split()) for s in spans]
    levels = found.heading_levels
    for phrase in lock:
        wanted = " ".join(phrase.split())
        holders = [span for span, text in zip(spans, texts, strict=True) if wanted in text]
        if not holders:
            raise ConfigError(f"lock names {phrase!r}, which no block of the document holds")
        for span in holders:
            if level := levels.get(span.start):
                ends = (n for n in levels if n > span.start and levels[n] <= level)
                yield range(span.start, min(ends, default=len(found.lines)))
            else:
                yield span
