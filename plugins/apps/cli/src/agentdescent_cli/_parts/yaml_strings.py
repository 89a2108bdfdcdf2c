"""The strings of a YAML file, the one that a pointer names, and new spellings of one."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import yaml

from agentdescent import ConfigError
from agentdescent_cli._parts.literal import Literal, Splice, newline_of, spliced
from agentdescent_cli._parts.pointers import follow

_TEXT = "tag:yaml.org,2002:str"
_BLOCK = re.compile(r"[|>]([-+\d]*)([^\r\n]*)\r?\n(?:[ ]*\r?\n)*([ ]*)")


def literals(source: str) -> list[Literal]:
    """Each string once, though an alias may repeat it. Its `start` is where its spelling is."""
    nodes: dict[int, list[Any]] = {}
    for node in _scalars(_compose(source), set()):
        nodes.setdefault(node.end_mark.index, []).append(node)
    found: list[Literal] = []
    for token in yaml.scan(source, yaml.SafeLoader):
        if isinstance(token, yaml.ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            node, *aliases = nodes[end]
            if node.tag == _TEXT:
                refusal = "an alias uses the same text elsewhere in the file" if aliases else ""
                rewrite = partial(_rewritten, source, start, end, len(found))
                found.append(Literal(start, token.value, (), refusal, rewrite))
    return found


def pointed_at(source: str, strings: Sequence[Literal], pointer: str) -> Literal:
    node = follow(_compose(source), pointer, _members, _kind)
    return [each for each in strings if each.start < node.end_mark.index][-1]


def _compose(source: str) -> Any:
    try:
        return yaml.compose(source, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"it is not valid YAML: {' '.join(str(error).split())}") from error


def _scalars(node: Any, seen: set[int]) -> Iterator[Any]:
    if isinstance(node, yaml.ScalarNode):
        yield node
    elif node is not None and id(node) not in seen:
        seen.add(id(node))
        for item in node.value:
            for child in item if isinstance(item, tuple) else [item]:
                yield from _scalars(child, seen)


def _members(node: Any) -> list[tuple[str, Any]]:
    if isinstance(node, yaml.MappingNode):
        return [(str(key.value), value) for key, value in node.value]
    is_list = isinstance(node, yaml.SequenceNode)
    return [(str(n), item) for n, item in enumerate(node.value)] if is_list else []


def _kind(node: Any) -> str:
    if isinstance(node, yaml.ScalarNode):
        return "a string" if node.tag == _TEXT else str(node.value or "nothing")
    if isinstance(node, yaml.SequenceNode):
        return f"a list of {len(node.value)}"
    return "an object" if node else "nothing"


def _rewritten(source: str, start: int, end: int, index: int, text: str) -> Splice:
    """The first spelling under which the file has this text here, and its other strings intact."""
    wanted = [each.value for each in literals(source)]
    wanted[index] = text
    *others, last = _spellings(source, start, end, text)
    for splice in others:
        with suppress(ConfigError):
            if [each.value for each in literals(spliced(source, [splice]))] == wanted:
                return splice
    return last


def _spellings(source: str, start: int, end: int, text: str) -> Iterator[Splice]:
    """The string's own style comes first, and last the double quotes that can hold any text."""
    newline = newline_of(source)
    quoted = yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()
    if block := _BLOCK.match(source, start, end):
        if "+" not in block[1]:  # blank lines after the text are then the file's own
            end = _line_end(source, start + len(source[start:end].rstrip()))
        yield start, end, _block(text, block[2], block[3], newline)
        yield start, end, quoted + block[2] + newline
        return
    if "\n" not in text and source[start] != '"':
        if source[start] != "'":
            yield start, end, text
        yield start, end, "'" + text.replace("'", "''") + "'"
    elif source[start] != '"':
        line = source[source.rfind("\n", 0, start) + 1 : start]
        indent = " " * (len(line) - len(line.lstrip(" -")) + 2)
        line_end = _line_end(source, end)
        comment = source[end:line_end].rstrip("\r\n")
        if not comment.strip() or comment.lstrip().startswith("#"):
            yield start, line_end, _block(text, comment, indent, newline)
    yield start, end, quoted


def _line_end(source: str, position: int) -> int:
    return source.find("\n", position) + 1 or len(source)


def _block(text: str, comment: str, indent: str, newline: str) -> str:
    chomping = "+" if text.endswith("\n\n") else "" if text.endswith("\n") else "-"
    lines = (indent + line if line else "" for line in text.removesuffix("\n").split("\n"))
    return newline.join([f"|{chomping}{comment}", *lines, ""])
