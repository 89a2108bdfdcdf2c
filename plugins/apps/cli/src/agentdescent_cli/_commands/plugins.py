"""`agentdescent plugins`."""

from __future__ import annotations

import inspect
from collections import Counter
from typing import Any

import click

from agentdescent import (
    SEATS,
    ConfigError,
    PluginError,
    PluginInfo,
    list_plugins,
    nearest_choice,
    plugin_options,
)
from agentdescent_cli._commands.common import json_option
from agentdescent_cli._terminal.text import facts, heading, print_json, say, table

_COLUMNS = ("seat", "name", "distribution", "version")


@click.command()
@click.argument("name", required=False)
@click.option("--seat", type=click.Choice(list(SEATS)), help="Only the plugins of this seat.")
@json_option
def plugins(name: str | None, seat: str | None, as_json: bool) -> None:
    """List the installed plugins, or give the options of those called NAME."""
    installed = list_plugins(seat)
    offers = Counter((plugin.seat, plugin.name) for plugin in installed)
    chosen = [p for p in installed if name in (None, p.name, f"{p.distribution}:{p.name}")]
    if name and not chosen:
        hint = nearest_choice(name, {plugin.name for plugin in installed})
        raise ConfigError(f"no installed plugin is called {name!r}; {hint}")
    entries = [_entry(plugin, offers[plugin.seat, plugin.name] > 1) for plugin in chosen]
    if as_json:
        print_json({"plugins": entries})
    elif name:
        for entry in entries:
            _print_details(entry)
    else:
        table([c.title() for c in _COLUMNS], ([entry[c] for c in _COLUMNS] for entry in entries))
        for entry in entries:
            if entry["problem"]:
                say(f"problem: {entry['problem']}", "red")


def _entry(plugin: PluginInfo, clashes: bool) -> dict[str, Any]:
    entry = {column: getattr(plugin, column) for column in _COLUMNS}
    entry |= {"summary": "", "options": {}, "problem": None}
    if clashes:
        entry["problem"] = (
            f"more than one distribution offers {plugin.seat} {plugin.name!r}; "
            f"name this one '{plugin.distribution}:{plugin.name}'"
        )
    try:
        entry["summary"] = (inspect.getdoc(plugin.load()) or "").split("\n\n")[0].replace("\n", " ")
        entry["options"] = {name: _option(p) for name, p in plugin_options(plugin).items()}
    except PluginError as error:
        entry["problem"] = str(error)
    return entry


def _option(parameter: inspect.Parameter) -> dict[str, Any]:
    required = parameter.default is parameter.empty
    return {"required": required, "default": None if required else parameter.default}


def _print_details(entry: dict[str, Any]) -> None:
    heading("{seat} {name}, from {distribution} {version}".format(**entry))
    say(entry["summary"])
    facts(
        (f"  {name}", "required" if option["required"] else repr(option["default"]))
        for name, option in entry["options"].items()
    )
    if entry["problem"]:
        say(f"problem: {entry['problem']}", "red")
