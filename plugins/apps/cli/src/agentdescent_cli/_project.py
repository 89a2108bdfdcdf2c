"""Finds the project that a stored run belongs to now. It may have been copied or moved."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from agentdescent import ConfigError, StoredRun
from agentdescent_cli._config.schema import Config, load_config
from agentdescent_cli._left_out import same_file


def find_config(stored: StoredRun, run: Path) -> Path:
    """The present path of the run's config. Raises `ConfigError` if that cannot be told."""
    began, here = first_config(stored), plain_path(run)
    # Release 0.1.0 did not store where the run was.
    was_at = Path(stored.metadata["run_dir"]) if "run_dir" in stored.metadata else None
    if was_at is None or was_at.is_relative_to(began.parent):
        if here == was_at:
            return began
        if found := _above(here, stored) or _above(run.resolve(), stored):
            return found
    if was_at is None and (config := readable_config(began)):
        was_at = plain_path(config.run_dir)
    if was_at is None:
        raise _unknown(run, f"no {began.name} is in a folder above it")
    if same_file(was_at, run):
        return _outside(began, run)
    # A run outside the config's folder may have been moved together with it.
    found = plain_path(here / os.path.relpath(began, was_at))
    if found.is_file() and not same_file(found.parent, began.parent):
        return found
    raise _unknown(run, f"it is not where {began} would keep it, nor with a copy of that config")


def first_config(stored: StoredRun) -> Path:
    """Where the config was when the run last made a call."""
    return plain_path(Path(stored.metadata["config"]))


def readable_config(path: Path) -> Config | None:
    try:
        return load_config(path)
    except ConfigError:
        return None


def plain_path(path: Path) -> Path:
    """An absolute path with no `..`. Links stay, because a project's `runs` may be one."""
    return Path(os.path.normpath(path.absolute()))


def _above(run: Path, stored: StoredRun) -> Path | None:
    """The config in the nearest folder above the run that is a project."""
    began, source = first_config(stored), stored.metadata.get("source")
    for folder in run.parents:
        if (folder / began.name).is_file() or folder == began.parent:
            return folder / began.name
        # This may be a copy that lacks the config, so a folder further up may be the original.
        has_artifact = source and any((folder / name).is_file() for name in _file_names(source))
        if has_artifact or any(map(readable_config, folder.glob("*.toml"))):
            break
    return None


def _file_names(source: dict[str, Any]) -> list[Path]:
    """The files by which a copy of the project can be told, from its folder."""
    root = Path(source["path"])
    files = [Path(place["file"]) for place in source.get("parts", {}).values() if place["file"]]
    inside = [file.relative_to(root) for file in files if file.is_relative_to(root)]
    return inside or [Path(root.name)]


def _outside(began: Path, run: Path) -> Path:
    """The config of a run that is kept outside its project, so that every copy can reach it."""
    if not began.parent.is_dir():
        raise _unknown(run, f"its config is no longer at {began}")
    nearby = (folder / began.name for folder in (Path.cwd(), *Path.cwd().parents))
    rival = next((path for path in nearby if path.is_file()), began)
    if not same_file(rival.parent, began.parent):
        raise _unknown(run, f"it began from {began}, but {rival} is here")
    return began


def _unknown(run: Path, cause: str) -> ConfigError:
    return ConfigError(
        f"cannot tell which project the run in {run} belongs to: {cause}; "
        "name its config with --config"
    )
