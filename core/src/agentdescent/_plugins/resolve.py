"""Builds a plugin from a name or a table, after checking its options."""

from __future__ import annotations

import inspect
import math
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

from attrs import frozen

from agentdescent._abilities.lookup import declared
from agentdescent._abilities.optimizers import HasSeats
from agentdescent._contracts.errors import AgentDescentError, ConfigError, nearest_choice
from agentdescent._plugins.registry import PluginInfo, find

MAX_NESTING = 64
POLICY_SEATS = ("acceptance", "conflict", "fusion", "promotion", "task_sampler", "staleness")
_ENGINE_ARGUMENTS = 5  # ledger, verifier, audit, config, staleness_policy
_SCALARS: dict[Any, tuple[type, ...]] = {
    bool: (bool,),
    int: (int,),
    float: (int, float),
    str: (str,),
    type(None): (type(None),),
}


@frozen
class Choice:
    """A named plugin whose options have been checked."""

    plugin: PluginInfo
    factory: Callable[..., Any]
    options: dict[str, Any]

    def build(self, model: Any = None, /, *arguments: Any, **seats: Any) -> Any:
        options = self.options | seats
        if isinstance(options.get("inner"), Choice):
            options["inner"] = options["inner"].build(model)
        wanted = inspect.signature(self.factory).parameters.get("model")
        if wanted and "model" not in options and self.plugin.seat != "model":
            if model is not None:
                options["model"] = model
            elif wanted.default is wanted.empty:
                raise ConfigError(f"{self} needs a model; give the run a reflector")
        try:
            return self.factory(*arguments, **options)
        except AgentDescentError:
            raise
        except (TypeError, ValueError) as error:
            raise ConfigError(f"{self} refused its options: {error}") from error

    def __str__(self) -> str:
        return f"{self.plugin.seat} {self.plugin.name!r}"


def resolve(seat: str, spec: Any, *, model: Any = None) -> Any:
    """A fresh plugin from a name or a `{"name": ..., **options}` table; an instance as it is.

    A factory that declares `model` gets the one given here.
    """
    choice = choose(seat, spec)
    return choice.build(model) if isinstance(choice, Choice) else choice


def plugin_options(plugin: PluginInfo) -> dict[str, inspect.Parameter]:
    """The options that a table may set, with their defaults. This imports the plugin."""
    parameters = _parameters(plugin.seat, plugin.load())
    return {name: p for name, p in parameters.items() if p.kind is not p.VAR_KEYWORD}


def choose(seat: str, spec: Any, depth: int = 1) -> Any:
    if not isinstance(spec, str | Mapping):
        return spec
    if depth > MAX_NESTING:
        raise ConfigError(f"{seat} policies nest past the limit of {MAX_NESTING}")
    options = {"name": spec} if isinstance(spec, str) else dict(spec)
    if not isinstance(name := options.pop("name", None), str):
        raise ConfigError(f'the {seat} table needs a name, as in {{name = "default"}}')
    plugin = find(seat, name)
    choice = Choice(plugin, plugin.load(), options)
    _check_options(choice)
    if "inner" in options:
        options["inner"] = choose(seat, options["inner"], depth + 1)
    return choice


def _parameters(seat: str, factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        signature = inspect.signature(factory, eval_str=True)
    except NameError:  # an annotation names something imported for type checkers only
        signature = inspect.signature(factory)
    parameters = list(signature.parameters.values())
    if seat == "aggregator":
        positional = [p for p in parameters if p.kind < p.KEYWORD_ONLY][:_ENGINE_ARGUMENTS]
        seats = declared(factory, HasSeats, ())
        parameters = [p for p in parameters if p not in positional and p.name not in seats]
    return {
        p.name: p
        for p in parameters
        if p.kind is not p.VAR_POSITIONAL and (p.name != "model" or seat == "model")
    }


def _check_options(choice: Choice) -> None:
    parameters = _parameters(choice.plugin.seat, choice.factory)
    named = {name: p for name, p in parameters.items() if p.kind is not p.VAR_KEYWORD}
    for name, value in choice.options.items():
        if name in named:
            if not fits(value, annotation := named[name].annotation):
                kind = inspect.formatannotation(annotation)
                raise ConfigError(f"option {name!r} of {choice} must be {kind}, not {value!r}")
        elif len(named) == len(parameters):
            raise ConfigError(f"{choice} has no option {name!r}; {nearest_choice(name, named)}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in choice.options:
            raise ConfigError(f"{choice} needs the option {name!r}")


def fits(value: Any, annotation: Any) -> bool:
    """Whether a value suits a scalar or literal annotation. Any other annotation takes all."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, argument) for argument in arguments)
    if origin is typing.Literal:
        return value in arguments
    if not isinstance(annotation, type) or annotation not in _SCALARS:
        return True
    if isinstance(value, float) and math.isnan(value):
        return False
    return isinstance(value, _SCALARS[annotation]) and isinstance(value, bool) == (
        annotation is bool
    )
