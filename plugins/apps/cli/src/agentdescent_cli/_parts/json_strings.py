"""The strings of a JSON file, and the one that a pointer names."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Sequence
from typing import Any

from agentdescent import ConfigError
from agentdescent_cli._parts.literal import Literal, Piece, Quoting
from agentdescent_cli._parts.pointers import follow

_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
_ESCAPE = r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\."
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
    # With each string replaced by its number, the parser tells where every one of them is.
    numbers = itertools.count()
    top = json.loads(_STRING.sub(lambda string: f'"{next(numbers)}"', source))
    return strings[int(follow(top, pointer, lambda node: _members(node, strings), _kind))]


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
