"""Says what a policy or a callable is, for a result, a run's identity and error messages."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from agentdescent._contracts.encoding import plain
from agentdescent._door.metering import trait
from agentdescent._plugins.registry import PluginInfo, distribution_of
from agentdescent._plugins.resolve import Choice


def qualified_name(thing: Any) -> str:
    while isinstance(thing, functools.partial):
        thing = thing.func
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{getattr(named, '__module__', '')}.{named.__qualname__}"


def identity_of(function: Any) -> Any:
    """A callable's own `identity`, such as a model's name, or else its qualified name."""
    return (
        None if function is None else plain(trait(function, "identity") or qualified_name(function))
    )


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
    inner = getattr(policy, "inner", None)
    return own if inner is None else f"{own}, around {origin(inner)}"


def _options(instance: Any) -> dict[str, Any]:
    """An instance's `identity`, or the simple constructor arguments that it still shows."""
    if inspect.isroutine(instance) or isinstance(instance, type):
        return {}
    if isinstance(identity := getattr(instance, "identity", None), dict):
        return {**identity, "inner": getattr(instance, "inner", None)}
    declared = inspect.signature(type(instance).__init__).parameters
    values = {name: getattr(instance, name, None) for name in declared}
    return {
        name: value
        for name, value in values.items()
        if name == "inner" or isinstance(value, str | int | float)
    }
