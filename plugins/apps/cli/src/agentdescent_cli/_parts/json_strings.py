"""The strings of a JSON file, and the one that a pointer (RFC 6901) names."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Sequence
from typing import Any

from agentdescent import ConfigError, nearest_choice
from agentdescent_cli._parts.literal import Literal, Piece, Quoting

_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
_ESCAPE = r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\."
_POINTER = re.compile(r"(?:/(?:[^/~]|~[01])*)*")
_NOT_ASCII = re.compile(r"\\u(?!00[0-7])")


def literals(source: str) -> list[Literal]:
    try:
        json.loads(source)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"it is not valid JSON: {error}") from error
    # A file that escapes every accent may be read by a program that needs it so.
    keeps_ascii = source.isascii() and bool(_NOT_ASCII.search(source))

    def encode(text: str, strict: bool) -> str:
        spelled = json.dumps(text, ensure_ascii=keeps_ascii or strict)[1:-1]
        return spelled.encode(errors="backslashreplace").decode()

    quoting = Quoting(_ESCAPE, lambda unit: str(json.loads(f'"{unit}"')), encode)
    return [
        Literal(string.start(1), json.loads(string[0]), [Piece(*string.span(1), quoting)])
        for string in _STRING.finditer(source)
    ]


def pointed_at(source: str, strings: Sequence[Literal], pointer: str) -> Literal:
    if not _POINTER.fullmatch(pointer):
        raise ConfigError(
            f"{pointer!r} is no JSON pointer, which has a / before each key or index, "
            "and writes ~ as ~0"
        )
    # With each string replaced by its number, the parser tells where every one of them is.
    numbers = itertools.count()
    node: Any = json.loads(_STRING.sub(lambda string: f'"{next(numbers)}"', source))
    steps = pointer.split("/")
    for depth, step in enumerate(steps[1:], 1):
        key, above = step.replace("~1", "/").replace("~0", "~"), "/".join(steps[:depth])
        members = _members(node, strings)
        found = [value for name, value in members if name == key]
        if len(found) > 1:
            raise ConfigError(f"{pointer} is ambiguous, as the key {key!r} is there twice")
        if not found:
            advice = f"it is {_kind(node)}"
            if members and isinstance(node, dict):
                advice = nearest_choice(key, [name for name, _ in members])
            raise ConfigError(
                f"{pointer} names nothing: {above or 'the top'} has no {key!r}; {advice}"
            )
        node = found[0]
    if not isinstance(node, str):
        raise ConfigError(f"{pointer or 'the empty pointer'} names {_kind(node)}, not a string")
    return strings[int(node)]


def _members(node: Any, strings: Sequence[Literal]) -> list[tuple[str, Any]]:
    if isinstance(node, dict):
        return [(strings[int(number)].value, value) for number, value in node.items()]
    return [(str(n), value) for n, value in enumerate(node)] if isinstance(node, list) else []


def _kind(node: Any) -> str:
    if isinstance(node, list):
        return f"a list of {len(node)}"
    if isinstance(node, dict):
        return "an object"
    return "a string" if isinstance(node, str) else json.dumps(node)
