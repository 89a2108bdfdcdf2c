"""Asks whether an object has an optional ability."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeGuard, TypeVar

T = TypeVar("T")


def supports(thing: object, ability: Callable[..., T]) -> TypeGuard[T]:
    """Whether an object has an ability. Unlike `isinstance`, it sees through `__getattr__`."""
    return hasattr(thing, member_of(ability))


def declared(thing: object, ability: Callable[..., Any], default: Any = None) -> Any:
    """The value of an ability's member, or `default` for an object without that ability.

    A bound method, such as `model.solve`, has the abilities of the object that it belongs to.
    """
    name = member_of(ability)
    return getattr(thing, name, getattr(getattr(thing, "__self__", None), name, default))


@cache
def member_of(ability: Callable[..., Any]) -> str:
    """The name of the one attribute or method that makes up an ability."""
    (name,) = {n for n in (*vars(ability), *inspect.get_annotations(ability)) if n[0] != "_"}
    return name
