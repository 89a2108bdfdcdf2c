"""What the readers of messages, tools and calls share."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentdescent._contracts.errors import ConfigError

Json = dict[str, Any]

_LONGEST_QUOTE = 80


@contextmanager
def at(place: str) -> Iterator[None]:
    """Begin the message of a `ConfigError` with where it arose."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from error.__cause__


def data_of(value: Any) -> Any:
    """An SDK's object as the data that it stands for."""
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value


def listed(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise ConfigError(f"{what} must be a list, not {quoted(value)}")
    return [*map(data_of, value)]


def json_text(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (RecursionError, TypeError, ValueError) as error:
        raise ConfigError(f"{quoted(value)} is not JSON data") from error


def quoted(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
