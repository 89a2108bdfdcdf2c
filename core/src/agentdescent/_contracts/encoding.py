"""Digests that are the same in every process, for cache keys and a run's identity."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import json
import re
from collections.abc import Callable, Mapping, Set
from typing import Any

import attrs
import numpy as np

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def digest(text: str) -> str:
    return _digest_bytes(text.encode("utf-8", "surrogatepass"))


def content_digest(value: Any) -> str:
    """A digest of a value's content. Two images that print alike have different ones."""
    return digest(json.dumps(plain(value, _content_or_text)))


def printed_digest(value: Any) -> str:
    """A digest of a value as it prints, which is how format 1 knew a task."""
    return digest(json.dumps(plain(value)))


def _printed(value: Any) -> str:
    return _ADDRESS.sub("", repr(value))


def plain(value: Any, other: Callable[[Any], Any] = _printed) -> Any:
    """Any value as JSON data. What JSON cannot hold goes to `other`, which gives its `repr`."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [plain(item, other) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(value[key], other) for key in sorted(value, key=str)}
    if isinstance(value, Set):
        return sorted((plain(item, other) for item in value), key=str)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist(), other)
    return other(value)


def is_json(value: Any) -> bool:
    """Whether a value comes back from JSON as it went in."""
    if type(value) is list:
        return all(map(is_json, value))
    if type(value) is dict:
        return all(isinstance(key, str) and is_json(item) for key, item in value.items())
    return value is None or isinstance(value, str | int | float)


def _digest_bytes(data: bytes | bytearray) -> str:
    return hashlib.blake2b(data, digest_size=10).hexdigest()


def _content_or_text(value: Any) -> Any:
    seen: dict[int, Any] = {}  # holding each object keeps its id from being used again

    def content(part: Any) -> Any:
        if id(part) in seen:
            return "cycle"
        seen[id(part)] = part
        described = [type(part).__qualname__, plain(_parts(part), content)]
        del seen[id(part)]
        return described

    try:
        return content(value)
    except Exception:  # what cannot be taken apart is a resource, such as a client, and not data
        return _printed(value)


def _parts(value: Any) -> Any:
    """What an object is made of."""
    if isinstance(value, bytes | bytearray):
        return _digest_bytes(value)
    if isinstance(value, type) or inspect.isroutine(value):
        return _printed(value)
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    if attrs.has(type(value)):
        return attrs.astuple(value, recurse=False)
    if hasattr(value, "__array__"):  # a tensor's pickle holds its address in memory
        array = np.asarray(value)
        return _printed(value), array.shape, array if array.dtype.hasobject else array.tobytes()
    # The pickle protocol's own description: arguments, state, and iterators of items.
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    return *reduced[1:3], [list(items or ()) for items in reduced[3:5]]
