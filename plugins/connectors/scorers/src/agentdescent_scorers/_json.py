"""Finds the JSON in a model's reply, and compares it."""

from __future__ import annotations

import json
import re
from typing import Any

from agentdescent_scorers._base import normal, quoted

_OPENING = re.compile(r'\{\s*"')
_decode = json.JSONDecoder(strict=False).raw_decode


def last_object(text: str) -> dict[str, Any] | None:
    """The last whole JSON object, whatever prose or code fence is around it."""
    found, position = None, 0
    while opening := _OPENING.search(text, position):
        try:
            found, position = _decode(text, opening.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())  # what it held so far is not the answer
        except (RecursionError, ValueError):
            break
    return found


def same(wanted: Any, given: Any, case_sensitive: bool) -> bool:
    if isinstance(wanted, str) and isinstance(given, str):
        return normal(wanted, case_sensitive) == normal(given, case_sensitive)
    if isinstance(wanted, list) and isinstance(given, list):
        pairs = zip(wanted, given, strict=False)
        return len(wanted) == len(given) and all(same(*pair, case_sensitive) for pair in pairs)
    if isinstance(wanted, dict) and isinstance(given, dict):
        same_keys = wanted.keys() == given.keys()
        return same_keys and all(same(wanted[key], given[key], case_sensitive) for key in wanted)
    return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)


def shown(value: Any) -> str:
    return quoted(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)[:200]
