"""Finds the JSON in a model's reply."""

from __future__ import annotations

import json
import re
from typing import Any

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
