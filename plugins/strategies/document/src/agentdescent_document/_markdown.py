"""What the strategy needs to know of Markdown: where blocks begin, and which are code."""

from __future__ import annotations

import re

from attrs import Factory, frozen
from markdown_it import MarkdownIt

NEWLINE = re.compile(r"\r\n|\r|\n")
LOCK_MARK = re.compile(r"(?<!`)<!--\s*(/?)lock\s*-->", re.IGNORECASE)

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s")
_TAG = re.compile(r"</?[^\W\d][\w.-]*(?:\s[^<>]*)?>|\{%[^%]*%\}")
_SENTENCE_END = re.compile(r"[.!?:\u3002\uff01\uff1f][\"')*_]*\s*\Z")
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*[\r\n].*?(?<=[\r\n])\1[ \t]*(?![^\r\n])", re.DOTALL)

# Prompts often indent prose or wrap it in tags, so neither is parsed as code or HTML.
PARSER = MarkdownIt("commonmark").disable(["code", "html_block", "reference", "inline"])


@frozen
class Outline:
    """A text's lines, with the numbers of those that begin a block, are code, or are headings."""

    lines: list[str]
    starts: set[int] = Factory(set)
    verbatim: set[int] = Factory(set)
    heading_levels: dict[int, int] = Factory(dict)


def outline(text: str) -> Outline:
    found = Outline(_LINE.findall(text))
    skipped = len(_LINE.findall(front_matter(text)))
    found.verbatim.update(range(skipped))
    found.starts.update((0, skipped))
    for token in PARSER.parse("\n" * skipped + "".join(found.lines[skipped:])):
        span = range(*token.map or (0, 0))
        if token.type == "fence":
            found.verbatim.update(span)
        if not span or token.level != (token.type == "list_item_open"):
            continue
        found.starts.add(span.start)
        if token.type == "heading_open":
            found.heading_levels[span.start] = int(token.tag[1])
        elif token.type == "paragraph_open":  # Many prompts give one rule on each line.
            found.starts.update(n + 1 for n in span if _SENTENCE_END.search(found.lines[n]))
        elif token.type == "list_item_open":  # The parser merges deeply indented items.
            found.starts.update(n for n in span if _siblings(found.lines[span[0]], found.lines[n]))
    for number, line in enumerate(found.lines):
        if number not in found.verbatim and (is_tag(line) or LOCK_MARK.fullmatch(line.strip())):
            found.starts.update((number, number + 1))
    return found


def front_matter(text: str) -> str:
    match = _FRONT_MATTER.match(text)
    return match[0] if match else ""


def plain(text: str) -> str:
    """The text with every line ending as a line feed."""
    return NEWLINE.sub("\n", text) if "\r" in text else text


def is_item(text: str) -> bool:
    return bool(_ITEM.match(text))


def is_tag(text: str) -> bool:
    """Whether the text is one tag, such as `<rules>` or `{% endif %}`, and nothing else."""
    return bool(_TAG.fullmatch(text.strip()))


def _siblings(item: str, line: str) -> bool:
    indent = item.removesuffix(item.lstrip())
    return line.startswith(indent) and is_item(line.removeprefix(indent))
