"""Describes the public surface of the installed release, and finds what a later one has lost."""

import importlib
import inspect
import pkgutil
from importlib.metadata import entry_points

import attrs

import agentdescent
from agentdescent import list_plugins, plugin_options
from agentdescent._engine.settings import Settings
from agentdescent_cli import main
from agentdescent_cli._config.schema import KEYS, TABLES

_VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def describe():
    """Every public name, signature, keyword, plugin option, config key and flag, as JSON data."""
    plugins = [plugin for plugin in list_plugins() if plugin.module.startswith("agentdescent")]
    return {
        "names": {module.__name__: _names(module) for module in _modules()},
        "exports": {
            entry.name: _thing(getattr(agentdescent, entry.name))
            for entry in entry_points(group="agentdescent.exports")
        },
        "keywords": {field.name: _default(field.default) for field in attrs.fields(Settings)},
        "plugins": {
            f"{plugin.seat} {plugin.distribution}:{plugin.name}": {
                name: _default(option.default) for name, option in plugin_options(plugin).items()
            }
            for plugin in plugins
        },
        "config": {table: dict.fromkeys(KEYS.get(table, ())) for table in TABLES},
        "commands": {
            name: dict.fromkeys(flag for option in command.params for flag in option.opts)
            for name, command in {"": main, **main.commands}.items()
        },
    }


def losses(released, current, path=""):
    """What a program written against `released` would miss in `current`."""
    if isinstance(released, dict) and isinstance(current, dict):
        for name, part in released.items():
            if name not in current:
                yield f"{path} {name} is gone"
            elif name == "()":
                yield from _signature_losses(part, current[name], path)
            else:
                yield from losses(part, current[name], f"{path} {name}")
    elif released is not None and released != current:
        yield f"{path} was {released}, and is {current}"


def _signature_losses(released, current, path):
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(current)}
    for place, (name, kind, default) in enumerate(released):
        if kind in _VARIADIC:
            continue  # "keywords" pins those of evolve()
        if name not in now:
            yield f"{path} lost its parameter {name}"
        elif kind != "KEYWORD_ONLY" and now[name][:2] != (place, kind):
            yield f"{path} moved its parameter {name}"
        elif default not in ("required", now[name][2]):
            yield f"{path} changed the default of {name}"
    known = {name for name, _, _ in released}
    for name, (_, kind, default) in now.items():
        if name not in known and default == "required" and kind not in _VARIADIC:
            yield f"{path} now requires {name}"


def _modules():
    core = [f"agentdescent.{found.name}" for found in pkgutil.iter_modules(agentdescent.__path__)]
    packages = [found.name for found in pkgutil.iter_modules()]
    ours = [name for name in packages if name.startswith("agentdescent")]
    return [importlib.import_module(name) for name in sorted(core + ours) if "._" not in name]


def _names(module):
    """Those in `__all__`, or else those that the module defines."""
    own = [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and getattr(value, "__module__", None) == module.__name__
    ]
    return {name: _thing(getattr(module, name)) for name in getattr(module, "__all__", own)}


def _thing(value):
    if not inspect.isclass(value):
        return {"()": _signature(value)} if inspect.isfunction(value) else {}
    ours = [base for base in value.__mro__ if base.__module__.startswith("agentdescent")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    members = {name: getattr(value, name, None) for name in sorted(names) if name[0] != "_"}
    described = {name: {} if inspect.isclass(m) else _thing(m) for name, m in members.items()}
    if inspect.isfunction(value.__init__) and not getattr(value, "_is_protocol", False):
        described["()"] = _signature(value.__init__)
    return described


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, _default(p.default)] for p in parameters]


def _default(value):
    if value is inspect.Parameter.empty:
        return "required"
    return repr(value) if isinstance(value, str | int | float | None) else "optional"
