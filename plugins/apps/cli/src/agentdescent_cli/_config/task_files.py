"""Tasks that come with files: a skill's cases, and the column that `[data] files` names."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from agentdescent import ConfigError, Task
from agentdescent.workspaces import TaskFiles, files_of
from agentdescent_cli._config.cases import holds_cases, read_cases
from agentdescent_cli._config.schema import Config
from agentdescent_data import fold, read_table

_KEYS_FOR_CASES = ("path", "expected", "group", "held_out", "test", "seed")
_FIXED_FIELDS = (("input", "prompt"), ("files", "files"))


def cases_of(config: Config, path: Path) -> list[Task] | None:
    """The tasks of a skill's cases, or `None` if the file is to be read as a table."""
    if not _reads_cases(config, path):
        if "input" not in config.data:
            raise ConfigError("[data] needs the key 'input'")
        return None
    for key, value in config.data.items():
        if key not in _KEYS_FOR_CASES and (key, value) not in _FIXED_FIELDS:
            raise ConfigError(f"[data] {key} has no use, since {path.name} holds a skill's cases")
    directory = config.artifact.get("directory")
    return read_cases(
        path,
        None if directory is None else config.folder / directory,
        expected=config.data.get("expected"),
        group=config.data.get("group"),
        judged=config.score.get("name") == "judge",
    )


def with_files(config: Config, path: Path, tasks: list[Task]) -> list[Task]:
    """A table's tasks, with the files that their rows name in place of the names."""
    if (column := config.data.get("files")) is None:
        return tasks
    if tasks and not any(fold(name) == fold(column) for task in tasks for name in task.meta):
        read_table(path, columns=[column], **_format(config, path))  # It names the nearest.
        raise ConfigError(f"{path}: no row has any files under {column!r}")
    return [_with_files(task, column, path) for task in tasks]


def files_named(config: Config, path: Path) -> Iterator[Path]:
    """Each file that a data file's tasks come with. Reading the data reports any fault in it."""
    with suppress(ConfigError):
        if _reads_cases(config, path):
            for task in cases_of(config, path) or ():
                yield from files_of(task).sources.values()
        elif (column := config.data.get("files")) is not None:
            for row in read_table(path, columns=[column], **_format(config, path)).rows:
                yield from TaskFiles(_paths_in(row[column]), path.parent).sources.values()


def cases_folder(config: Config, path: Path) -> Path | None:
    """The skill's `evals` folder, if the data is the cases in it."""
    return path.parent if path.parent.name == "evals" and _reads_cases(config, path) else None


def _reads_cases(config: Config, path: Path) -> bool:
    # A config that names its columns may be older than cases are, and must find the same tasks.
    data = config.data
    asks = "input" not in data or "files" in data or config.solver.get("workspace")
    return bool(asks) and holds_cases(path)


def _format(config: Config, path: Path) -> dict[str, str]:
    if path.suffix.lower() != Path(config.data["path"]).suffix.lower():
        return {}
    return {key: config.data[key] for key in ("encoding", "sheet") if key in config.data}


def _with_files(task: Task, column: str, path: Path) -> Task:
    cell = next((str(text) for name, text in task.meta.items() if fold(name) == fold(column)), "")
    meta = {name: value for name, value in task.meta.items() if fold(name) != fold(column)}
    try:
        files = TaskFiles(_paths_in(cell), path.parent)
    except ConfigError as error:
        raise ConfigError(f"{path}: task {task.id}: {error}") from error
    return evolve(task, meta=meta | {"files": files} if files else meta)


def _paths_in(cell: str) -> list[str]:
    """A JSON list of paths, or one on each line."""
    with suppress(ValueError, RecursionError):
        if isinstance(paths := json.loads(cell), list):
            return list(map(str, paths))
    return [line.strip() for line in cell.splitlines() if line.strip()]
