"""Describes the objects in a task by what they hold, since two images may print alike."""

from __future__ import annotations

import datetime
import inspect
from typing import Any

import numpy as np

from agentdescent._abilities.callables import HasIdentity
from agentdescent._abilities.lookup import supports
from agentdescent._contracts.encoding import content_digest, digest_bytes, fields_of, printed

_VOLATILE = int | float | datetime.date


class Contents:
    """Gives a digest for each object. One that many tasks share is taken apart only once.

    An object with no `repr` of its own is often a tool. With `lasting`, the numbers and dates among
    its attributes are left out, so that a counter or a creation time does not change a task.
    """

    def __init__(self, lasting: bool = False) -> None:
        self._lasting = lasting
        self._done: dict[int, tuple[Any, str]] = {}  # holding an object keeps its id its own
        self._visited: dict[int, tuple[Any, str]] = {}
        self._back_references = 0

    def __call__(self, value: Any) -> str:
        self._visited = {}
        try:
            found = self._digest(value)
        except Exception:  # what cannot be taken apart, such as a client, is not data
            found = printed(value)
        self._done[id(value)] = value, found
        return found

    def _digest(self, value: Any) -> str:
        if known := self._done.get(id(value)):
            return known[1]
        if known := self._visited.get(id(value)):
            self._back_references += 1
            return known[1]
        self._visited[id(value)], before = (value, f"#{len(self._visited)}"), self._back_references
        found = content_digest([type(value).__qualname__, self._parts(value)], self._digest)
        if self._back_references == before:  # otherwise it depends on where the walk began
            self._done[id(value)] = value, found
        return found

    def _parts(self, value: Any) -> Any:
        if isinstance(value, bytes | bytearray):
            return digest_bytes(value)
        if isinstance(value, type) or inspect.isroutine(value):
            return printed(value)
        if supports(value, HasIdentity) and not callable(value.identity):
            return value.identity
        if (fields := fields_of(value)) is not None:
            return fields
        if hasattr(value, "__array__"):  # a tensor's pickle holds its address in memory
            array = np.asarray(value)
            return printed(value), array.shape, array if array.dtype.hasobject else array.tobytes()
        # The pickle protocol's own description: arguments, state, and iterators of items.
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        arguments, state, items = reduced[1], reduced[2] if len(reduced) > 2 else None, reduced[3:5]
        kind: Any = type(value)
        if self._lasting and kind.__repr__ is object.__repr__ and isinstance(state, dict):
            state = {name: part for name, part in state.items() if not isinstance(part, _VOLATILE)}
        return (
            arguments,
            None if isinstance(state, dict) and not state else state,
            [list(each or ()) for each in items],
        )
