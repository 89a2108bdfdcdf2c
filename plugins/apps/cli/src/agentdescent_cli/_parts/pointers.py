"""JSON pointers (RFC 6901), which name a string in a JSON or a YAML file."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from agentdescent import ConfigError, nearest_choice

_POINTER = re.compile(r"(?:/(?:[^/~]|~[01])*)*")


def follow(
    node: Any,
    pointer: str,
    members_of: Callable[[Any], list[tuple[str, Any]]],
    kind_of: Callable[[Any], str],
) -> Any:
    """The node of a string. `kind_of` gives "a string", "an object" or other words for a node."""
    if not _POINTER.fullmatch(pointer):
        raise ConfigError(
            f"{pointer!r} is no JSON pointer, which has a / before each key or index, "
            "and writes ~ as ~0"
        )
    steps = pointer.split("/")
    for depth, step in enumerate(steps[1:], 1):
        key, above = step.replace("~1", "/").replace("~0", "~"), "/".join(steps[:depth])
        members = members_of(node)
        found = [value for name, value in members if name == key]
        if len(found) > 1:
            raise ConfigError(f"{pointer} is ambiguous, as the key {key!r} is there twice")
        if not found:
            advice = f"it is {kind_of(node)}"
            if members and kind_of(node) == "an object":
                advice = nearest_choice(key, [name for name, _ in members])
            raise ConfigError(
                f"{pointer} names nothing: {above or 'the top'} has no {key!r}; {advice}"
            )
        node = found[0]
    if (kind := kind_of(node)) != "a string":
        raise ConfigError(f"{pointer or 'the empty pointer'} names {kind}, not a string")
    return node
