"""The tables that name who solves, who reflects and who scores."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import frozen

from agentdescent import ConfigError, list_plugins, plugin_options, resolve
from agentdescent_cli._config.gateway import gateway_options
from agentdescent_cli._config.schema import Config, Table
from agentdescent_cli._config.workspaces import workspace_options

_SHORT_FORMS = ("command", "function")
_COMMAND_KEYS = ("command", "cwd", "timeout", "max_output", "workspace")


@frozen
class Actors:
    model: Any
    solver: Callable[..., Any]
    reflector: Callable[..., Any] | None
    scorer: Callable[..., Any]


def build_actors(config: Config, run_dir: Path | None = None) -> Actors:
    model: Any = _model(config, "[model]", config.model) if config.model else None
    reflector = _model(config, "[reflector]", config.reflector) if config.reflector else model
    if not callable(reflector):
        if config.reflector:
            raise ConfigError("the provider under [reflector] cannot write text; name a chat model")
        reflector = None
    has_gateway = gateway_options(config) is not None
    model_is_used = model is reflector or has_gateway or _model_chooses(config.solver)
    if config.solver and config.model and not model_is_used:
        raise ConfigError("[solver] runs the artifact, so [model] would have no use; remove one")
    if not config.solver and not callable(getattr(model, "solve", None)):
        provider = config.model.get("provider", "command")
        raise ConfigError(
            f"the provider {provider!r} under [model] has no solve(), so it cannot run the "
            "artifact; name it under [reflector], or add a [solver]"
        )
    solver = _solver(config, model, has_gateway, run_dir) if config.solver else model.solve
    return Actors(model, solver, reflector, _scorer(config, reflector))


def _model_chooses(solver: Table) -> bool:
    """Whether [model] is the one that picks a skill by its description."""
    return solver.get("name") == "trigger" and "command" not in solver


def _model(config: Config, where: str, table: Table) -> Any:
    options = dict(table)
    provider = options.pop("provider", "command" if "command" in options else "openai")
    if not isinstance(provider, str):
        raise ConfigError(f"{where} provider must be text, not {provider!r}")
    if provider == "command":
        if "name" in options:
            raise ConfigError(f"{where} has a command, so name has no use; put it in the command")
        options["cwd"] = str(config.folder / str(options.get("cwd", ".")))
    if "model" in options:
        raise ConfigError(f"{where} has no key 'model'; did you mean 'name'?")
    if "name" in options:
        options["model"] = options.pop("name")
    try:
        return resolve("model", {"name": provider, **options})
    except ConfigError as error:  # the provider knows `name` as its option `model`
        message = str(error).replace("'model'", "'name'")
        raise type(error)(f"{where}: {message}") from error


def _solver(config: Config, model: Any, has_gateway: bool, run_dir: Path | None) -> Any:
    """The solver without its gateway, which is added once the artifact has been read."""
    spec = _spelled_out("solver", {k: v for k, v in config.solver.items() if k != "gateway"})
    if has_gateway and spec["name"] == "command":
        spec["gateway"] = True
    elif has_gateway and spec["name"] != "function":
        raise ConfigError(f"[solver] gateway is for a command or a function, not {spec['name']!r}")
    if spec["name"] == "command":
        spec |= workspace_options(config, run_dir)
    return _plugin(config, "solver", spec, model)


def _scorer(config: Config, reflector: Any) -> Any:
    table = dict(config.score or {"name": "exact"})
    if table.get("name") == "judge" and "command" in table:
        if "model" in table:
            raise ConfigError("[score] has both a command and a model to judge; keep one")
        own = {key: table.pop(key) for key in _COMMAND_KEYS if key in table}
        reflector = _model(config, "[score]", own)
    if "model" in table:
        if not isinstance(judge := table.pop("model"), dict):
            raise ConfigError(f"[score] model must be a table like [model], not {judge!r}")
        reflector = _model(config, "[score] model", judge)
    return _plugin(config, "scorer", table, reflector)


def _plugin(config: Config, seat: str, table: Table, model: Any) -> Any:
    spec = _spelled_out(seat, table)
    if spec["name"] == "function" and str(config.folder) not in sys.path:
        sys.path.insert(0, str(config.folder))
    named = [plugin for plugin in list_plugins(seat) if plugin.name == spec["name"]]
    if len(named) == 1 and "cwd" in plugin_options(named[0]):
        spec["cwd"] = str(config.folder / str(spec.get("cwd", ".")))
    return resolve(seat, spec, model=model)


def _spelled_out(seat: str, table: Table) -> Table:
    """A table with the name of its plugin, which a short form leaves out."""
    name = table.get("name", next((key for key in _SHORT_FORMS if key in table), None))
    if not isinstance(name, str):
        where = "[score]" if seat == "scorer" else "[solver]"
        raise ConfigError(f"{where} needs one of the keys 'name', 'command' and 'function'")
    prefix = name.rpartition(":")[0]
    if prefix and all(plugin.distribution != prefix for plugin in list_plugins(seat)):
        return {**table, "name": "function", "function": name}
    return {**table, "name": name}
