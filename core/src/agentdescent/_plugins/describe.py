"""Says what a policy or a callable is, for a result, a run's identity and error messages."""

from __future__ import annotations

import functools
import inspect
import os
import re
from collections.abc import Hashable, Set
from enum import Enum
from typing import Any

import numpy as np

from agentdescent._abilities.callables import HasIdentity
from agentdescent._abilities.lookup import declared
from agentdescent._abilities.policies import HasInner
from agentdescent._contracts.encoding import digest, fields_of, plain
from agentdescent._plugins.registry import PluginInfo, distribution_of
from agentdescent._plugins.resolve import Choice

_SECRET = re.compile(
    r"api.?key|secret|password|^(auth|authorization|((access|api|auth|hf)[-_])?token)$", re.I
)
_LONGEST_SHOWN = 20
"""A longer text is stored as a digest, since it may be a key under an innocent name."""


def qualified_name(thing: Any) -> str:
    while isinstance(thing, functools.partial):
        thing = thing.func
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{getattr(named, '__module__', '')}.{named.__qualname__}"


def identity_of(function: Any) -> Any:
    """A callable's own `identity`, such as a model's name, or else its qualified name."""
    if function is None:
        return None
    return plain(declared(function, HasIdentity) or qualified_name(function))


def arguments_of(function: Any) -> dict[str, Any]:
    """A `partial`'s arguments by name, without those that name a secret."""
    if not isinstance(function, functools.partial):
        return {}
    try:
        given = dict(inspect.signature(function.func).bind_partial(*function.args).arguments)
    except (TypeError, ValueError):  # it has no signature, as some built-ins do not
        given = dict(zip(map(str, range(len(function.args))), function.args, strict=True))
    if owner := declared(function.func, HasIdentity):
        return {"self": plain(owner), **_argument(given | function.keywords)}
    return dict(_argument(given | function.keywords))


def whole_identity(function: Any) -> list[Any]:
    """What a run knows a callable by, as JSON data. A wrapper puts it in its own `identity`."""
    return [identity_of(function), arguments_of(function)]


def defaults_of(thing: Any) -> list[str]:
    """The options in an object's description that its constructor would have chosen anyway."""
    owner = getattr(thing, "__self__", thing)
    if isinstance(owner, Choice | str | dict | type | None) or inspect.isroutine(owner):
        return []
    parameters = inspect.signature(type(owner).__init__).parameters
    options = _options(owner)
    return [n for n, p in parameters.items() if n in options and _equal(options[n], p.default)]


def _equal(value: Any, default: Any) -> bool:
    return default is not inspect.Parameter.empty and bool(plain(value) == plain(default))


def _argument(value: Any) -> Any:
    """Plain data as it is, and an opaque object, such as a client, by its type.

    A dataclass is data if it is frozen, which its having a hash shows.
    """
    if declared(value, HasIdentity):
        return identity_of(value)
    if isinstance(value, os.PathLike | Enum | bytes):
        value = str(value)
    elif isinstance(value, Set | np.generic):
        value = plain(value)
    elif (fields := fields_of(value)) is not None and isinstance(value, Hashable):
        value = fields
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_SHOWN else f"#{digest(value)}"
    if isinstance(value, dict):
        return {str(k): _argument(v) for k, v in value.items() if not _SECRET.search(str(k))}
    if isinstance(value, list | tuple):
        return [*map(_argument, value)]
    if isinstance(value, int | float | None):
        return repr(value) if value != value else value  # NaN would never equal itself
    return [identity_of(value), arguments_of(value)] if arguments_of(value) else identity_of(value)


def describe(policy: Any) -> dict[str, Any]:
    """A choice or an instance as a tree of name, distribution, version, options and `inner`."""
    plugin: PluginInfo | None
    if isinstance(policy, Choice):
        name, plugin, options = policy.plugin.name, policy.plugin, dict(policy.options)
    else:
        name, plugin, options = qualified_name(policy), distribution_of(policy), _options(policy)
    inner = options.pop("inner", None)
    return {
        "name": name,
        "distribution": plugin and plugin.distribution,
        "version": plugin and plugin.version,
        "options": plain(options),
    } | ({"inner": describe(inner)} if inner is not None else {})


def origin(policy: Any) -> str:
    """A policy and those that it wraps, each with its distribution."""
    plugin = distribution_of(policy)
    own = (
        f"{type(policy).__name__} from {plugin.distribution if plugin else type(policy).__module__}"
    )
    inner = declared(policy, HasInner)
    return own if inner is None else f"{own}, around {origin(inner)}"


def _options(instance: Any) -> dict[str, Any]:
    """An instance's `identity`, or the simple constructor arguments that it still shows."""
    if inspect.isroutine(instance) or isinstance(instance, type):
        return {}
    if isinstance(identity := declared(instance, HasIdentity), dict):
        return {**identity, "inner": declared(instance, HasInner)}
    parameters = inspect.signature(type(instance).__init__).parameters
    values = {name: getattr(instance, name, None) for name in parameters}
    return {
        name: value
        for name, value in values.items()
        if name == "inner" or isinstance(value, str | int | float)
    }
