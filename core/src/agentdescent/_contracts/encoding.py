"""Digests that are the same in every process, for cache keys and a run's identity."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import re
from collections.abc import Callable, Mapping, Set
from typing import Any

import attrs
import numpy as np

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def digest(text: str) -> str:
    return digest_bytes(text.encode("utf-8", "surrogatepass"))


def content_digest(value: Any, other: Callable[[Any], Any] | None = None) -> str:
    """A digest of `plain(value, other)`."""
    return digest(json.dumps(plain(value, other or printed)))


def printed(value: Any) -> str:
    return _ADDRESS.sub("", repr(value))


def plain(value: Any, other: Callable[[Any], Any] = printed) -> Any:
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


def fields_of(value: Any) -> dict[str, Any] | None:
    """The fields of an instance of a dataclass or an attrs class."""
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return attrs.asdict(value, recurse=False) if attrs.has(type(value)) else None


def digest_bytes(data: bytes | bytearray) -> str:
    return hashlib.blake2b(data, digest_size=10).hexdigest()


def cut(text: str, longest: int | None) -> str:
    """The text without its middle if it is too long, with the cut marked."""
    if longest is None or len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters cut ...]\n{text[-half:]}"
