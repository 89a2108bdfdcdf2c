"""Records to JSON data and back, by their annotations."""

from __future__ import annotations

import types
import typing
from functools import cache
from typing import Any

import attrs

from agentdescent._contracts.encoding import plain
from agentdescent._contracts.tasks import Task


def unstructure(value: Any) -> Any:
    if isinstance(value, Task):  # its annotations are not stored
        value = attrs.asdict(value, recurse=False) | {"meta": value.inputs}
    elif attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, dict):
        return {str(key): unstructure(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [unstructure(item) for item in value]
    return plain(value)


def structure(kind: Any, data: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if data is None:
        return None
    if origin is types.UnionType:
        return structure(arguments[0], data)
    if origin is list:
        return [structure(arguments[0], item) for item in data]
    if origin is dict:
        return {key: structure(arguments[1], item) for key, item in data.items()}
    if isinstance(kind, type) and attrs.has(kind):
        return kind(**{name: structure(_hints(kind)[name], item) for name, item in data.items()})
    return data


_hints = cache(typing.get_type_hints)
