"""Digests that are the same in every process, for cache keys and a run's identity."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=10).hexdigest()


def content_digest(value: Any) -> str:
    return digest(json.dumps(plain(value)))


def plain(value: Any) -> Any:
    """Any value as JSON data. What JSON cannot hold is described by its `repr`."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, Set):
        return sorted((plain(item) for item in value), key=str)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    return _ADDRESS.sub("", repr(value))


def is_json(value: Any) -> bool:
    """Whether a value comes back from JSON as it went in."""
    if type(value) is list:
        return all(map(is_json, value))
    if type(value) is dict:
        return all(isinstance(key, str) and is_json(item) for key, item in value.items())
    return value is None or isinstance(value, str | int | float)
