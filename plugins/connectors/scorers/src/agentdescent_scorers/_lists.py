"""Reads a list that may have become text on its way through a file or a model."""

from __future__ import annotations

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_PRINTED = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})\s*(?:,\s*)?)+\]")


def list_items(value: Any) -> list[str] | None:
    """The items of a list of texts or numbers, each as text, or `None` for any other value.

    The list may be data, JSON text, or text as Python or NumPy prints it.
    """
    if isinstance(value, str):
        if not value.lstrip().startswith("["):
            return None
        value = _parsed(value.strip())
    if not isinstance(value, list | tuple):
        return None
    is_flat = all(isinstance(item, str | int | float | None) for item in value)
    return [*map(_text, value)] if is_flat else None


def _text(item: str | float | None) -> str:
    if item is None:  # as where a frame's columns of answers were joined, and some were empty
        return ""
    return json.dumps(item) if isinstance(item, bool) else str(item)


def _parsed(text: str) -> Any:
    with suppress(RecursionError, ValueError):
        return json.loads(text, parse_float=str, strict=False)  # 1.10 keeps its spelling
    if _PRINTED.fullmatch(text):
        # One by one, since NumPy prints no commas and Python would join its items.
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            return [ast.literal_eval(item) for item in _QUOTED.findall(text)]
    return None
