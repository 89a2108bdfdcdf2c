"""Lets plugins' classes be imported from `agentdescent`, without importing them until then."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from agentdescent._plugins.catalog import EXPORTS, install_hint
from agentdescent._plugins.registry import entry_points


def lazy_exports(module: str) -> Callable[[str], Any]:
    """A module-level `__getattr__`."""

    def load(name: str) -> Any:
        if name not in EXPORTS:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        for entry in entry_points("exports"):
            if entry.name == name:
                return entry.load()
        # `from ... import` would discard the message of an AttributeError.
        raise ImportError(f"to use {name}, {install_hint(EXPORTS[name])}")

    return load
