"""Takes keys out of a trace before it is stored or shown to anyone."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

_MARK = "[key]"
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.I)
_SECRET_FIELD = re.compile(
    r"(api|access|secret|private).?key$|(access|api|auth|refresh).?token$"
    r"|(secret|password|authorization|cookie)$",
    re.I,
)
_KEY_SHAPED = re.compile(r"\bsk-[\w-]{16,}|(?<=\bBearer )[\w.~+/=-]{12,}")
_SHORTEST_KEY = 12
"""A shorter value, such as `ollama` or `true`, is as likely to be an honest word."""


def without_keys(steps: Sequence[Any]) -> list[Any]:
    """JSON steps, less the environment's secrets, fields that name one, and what looks like one."""
    values = (os.environ[name].strip() for name in os.environ if _SECRET_VARIABLE.search(name))
    keys = sorted((value for value in values if len(value) >= _SHORTEST_KEY), key=len, reverse=True)

    def clean(value: Any) -> Any:
        if isinstance(value, str):
            for key in keys:
                value = value.replace(key, _MARK)
            return _KEY_SHAPED.sub(_MARK, value)
        if isinstance(value, dict):
            return {
                clean(name): _MARK if item and _SECRET_FIELD.search(name) else clean(item)
                for name, item in value.items()
            }
        return [*map(clean, value)] if isinstance(value, list) else value

    return [*map(clean, steps)]
