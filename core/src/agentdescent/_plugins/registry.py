"""Lists plugins from their metadata, and imports one only when it is named."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import importlib_metadata
import pluggy
from attrs import frozen

from agentdescent._contracts.errors import (
    ConfigError,
    PluginError,
    UnknownPolicyError,
    nearest_choice,
)
from agentdescent._plugins import hookspecs
from agentdescent._plugins.catalog import NAMES, install_hint

_GROUP = "agentdescent."


@frozen
class PluginInfo:
    """One name in one seat, and the distribution and module that offer it."""

    seat: str
    name: str
    distribution: str
    version: str
    module: str

    def load(self) -> Callable[..., Any]:
        """Import this plugin alone and return its factory, or raise `PluginError`."""
        hook, who = f"agentdescent_{self.seat}", f"{self.seat} {self.name!r} of {self.distribution}"
        manager = pluggy.PluginManager("agentdescent")
        manager.add_hookspecs(hookspecs)
        try:
            manager.register(importlib_metadata.EntryPoint(self.name, self.module, "").load())
            manager.check_pending()
            offers = getattr(manager.hook, hook)()
        except (Exception, SystemExit) as error:
            raise PluginError(f"{who} failed to load: {type(error).__name__}: {error}") from error
        for offer in offers:
            if isinstance(offer, Mapping) and callable(factory := offer.get(self.name)):
                return factory  # type: ignore[no-any-return]
        raise PluginError(f"{who} is an entry point that {self.module}.{hook}() does not return")


def list_plugins(seat: str | None = None) -> list[PluginInfo]:
    """Every installed plugin, or one seat's. Nothing is imported."""
    if seat is not None and seat not in hookspecs.SEATS:
        raise ConfigError(f"there is no seat {seat!r}; {nearest_choice(seat, hookspecs.SEATS)}")
    return [plugin for plugin in _installed().plugins if seat in (None, plugin.seat)]


def find(seat: str, name: str) -> PluginInfo:
    """The one plugin that `name` or `distribution:name` stands for."""
    distribution, _, short = name.rpartition(":")
    offered = list_plugins(seat)
    named = [plugin for plugin in offered if plugin.name == short]
    matches = [p for p in named if _canonical(distribution) in ("", _canonical(p.distribution))]
    if len(matches) == 1:
        return matches[0]
    choices = " or ".join(repr(f"{plugin.distribution}:{short}") for plugin in named)
    if matches:
        raise PluginError(f"more than one distribution offers {seat} {short!r}; name {choices}")
    if named:
        raise UnknownPolicyError(f"{distribution} offers no {seat} {short!r}; name {choices}")
    ours = NAMES.get(seat, {})
    if short in ours:
        raise UnknownPolicyError(f"{seat} {short!r} is not installed; {install_hint(ours[short])}")
    known = {plugin.name for plugin in offered} | ours.keys()
    raise UnknownPolicyError(f"there is no {seat} {name!r}; {nearest_choice(short, known)}")


def distribution_of(thing: Any) -> PluginInfo | None:
    """A plugin from the distribution that defines an object, if it has any."""
    package = str(getattr(thing, "__module__", "")).partition(".")[0]
    return next((p for p in list_plugins() if re.split("[.:]", p.module)[0] == package), None)


def entry_points(group: str) -> list[importlib_metadata.EntryPoint]:
    return [entry for entry in _installed().entries if entry.group == _GROUP + group]


def _canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


@frozen
class _Installed:
    entries: list[importlib_metadata.EntryPoint]
    plugins: list[PluginInfo]


def _installed() -> _Installed:
    # An install changes its folder's time, so a long-lived process still sees new plugins.
    folders = [Path(entry) for entry in sys.path]
    return _scan(tuple((str(f), f.stat().st_mtime_ns) for f in folders if f.exists()))


@lru_cache(maxsize=1)
def _scan(_search_path: object) -> _Installed:
    if any(importlib_metadata.distributions(name="agentdescent")):
        warnings.warn(
            "the unrelated distribution 'agentdescent' shares this package's files; "
            "uninstall it, then reinstall agentdescent-core",
            stacklevel=1,
        )
    entries = [e for e in importlib_metadata.entry_points() if e.group.startswith(_GROUP)]
    about = {dist: dist.metadata for dist in {entry.dist for entry in entries} if dist}
    plugins = [
        PluginInfo(
            seat, entry.name, about[entry.dist]["Name"], about[entry.dist]["Version"], entry.value
        )
        for entry in entries
        if entry.dist and (seat := entry.group.removeprefix(_GROUP)) in hookspecs.SEATS
    ]
    return _Installed(entries, sorted(plugins, key=lambda p: (p.seat, p.name, p.distribution)))
