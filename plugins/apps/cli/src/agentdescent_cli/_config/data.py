"""The [data] table: a config's rows, divided into training, held-out and test tasks."""

from __future__ import annotations

import gc
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import frozen

from agentdescent import ConfigError, DefaultSplit, LedgerError, Task, open_run, read_evidence
from agentdescent_cli._config.schema import Config, no_such_path
from agentdescent_cli._config.task_files import cases_of, with_files
from agentdescent_cli._config.workspaces import check_files
from agentdescent_data import holds_messages, read_tasks, take_tasks

# Fixed, so that a larger budget resumes on the same split; capped, as each row is paid for often.
_DEFAULT_SPLITS = {"test": (0.2, 300), "held_out": (0.25, 200)}
FEWEST_ROWS = 6
_MANY_ROWS = 50_000
_CHAT_KEYS = ("history", "images", "tools")


@frozen
class Splits:
    """`held_out` is a `DefaultSplit` if the config asks for none, so an optimizer may pool it."""

    train: list[Task]
    held_out: list[Task]
    test: list[Task]


def read_splits(config: Config, run_dir: Path | None = None) -> Splits:
    tasks = read_file(config, config.data["path"], run_dir)
    if len(tasks) > _MANY_ROWS:
        gc.freeze()  # They last as long as the command, and every collection would walk them.
    files = {n: given for n in _DEFAULT_SPLITS if isinstance(given := config.data.get(n), str)}
    wanted = {n: _rows_wanted(config, n, len(tasks)) for n in _DEFAULT_SPLITS if n not in files}
    rest, *parts = take_tasks(tasks, [*wanted.values()], config.data.get("seed", 0))
    taken, left = dict(zip(wanted, parts, strict=True)), len(tasks)
    for name, rows in wanted.items():
        if rows >= left:
            raise ConfigError(
                f"[data] {name} takes {rows:,} of the {left:,} rows that are left, so none "
                "would train; add rows, or set it lower"
            )
        left -= len(taken[name])
        if rows and not (taken[name] and left):
            group = config.data.get("group")
            what = f"values of {group!r}" if group else "rows"
            raise ConfigError(
                f"{config.data['path']} has too few different {what} to set {name} aside"
            )
    taken |= {name: read_file(config, file, run_dir) for name, file in files.items()}
    if "held_out" not in config.data and "held_out_frac" not in config.run:
        taken["held_out"] = DefaultSplit(taken["held_out"])
    return Splits(rest, **taken)


def read_file(config: Config, name: str, run_dir: Path | None = None) -> list[Task]:
    """The tasks of any file that has the columns of [data]."""
    if not (path := config.folder / name).exists():
        raise no_such_path(path)
    cases = cases_of(config, path)
    tasks = cases or with_files(config, path, _read_rows(config, path, run_dir))
    if cases or "files" in config.data:
        check_files(config, tasks, run_dir)
    return tasks


def _read_rows(config: Config, path: Path, run_dir: Path | None) -> list[Task]:
    keys = ["input", "expected", "group", "variables", *_CHAT_KEYS]
    if path.suffix.lower() == config.data["path"][-len(path.suffix) :].lower():
        keys += ["encoding", "sheet"]  # these belong to one format
    options: dict[str, Any] = {key: config.data[key] for key in keys if key in config.data}
    if options.get("tools", "").lower().endswith(".json"):
        options["tools"] = config.folder / options["tools"]
    # A config with none of these keys may be older than they are. Its own solver may then parse
    # the messages itself, and its stored run must find the tasks that it began with.
    if config.solver or options.keys() & {*_CHAT_KEYS}:
        return read_tasks(path, **options)
    as_text = read_tasks(path, **options, chat=False)
    if not any("[" in task.prompt and _has_messages(task) for task in as_text):
        return as_text
    return read_tasks(
        path, **options, chat=None if _began_as_text(run_dir or config.run_dir) else True
    )


def _has_messages(task: Task) -> bool:
    return any(holds_messages(str(cell)) for cell in task.inputs.values())


def _began_as_text(run_dir: Path) -> bool:
    with suppress(LedgerError):  # There is no run yet, or the command that opens it will say why.
        if open_run(run_dir).format_version == 1:
            return True
        splits = read_evidence(run_dir).splits
        return any(_has_messages(task) for tasks in splits.values() for task in tasks)
    return False


def default_rows(split: str, total: int) -> int:
    share, most = _DEFAULT_SPLITS[split]
    return max(1, min(most, round(share * total)))


def _rows_wanted(config: Config, split: str, total: int) -> int:
    given = config.data.get(split, config.run.get(f"{split}_frac"))
    if given is None:
        return default_rows(split, total)
    if isinstance(given, float) and 0 < given < 1:
        return max(1, round(given * total))
    if isinstance(given, int) and given >= (0 if split == "test" else 1):
        return given
    raise ConfigError(
        f"[data] {split} must be a file, a number of rows or a share between 0 and 1, not {given!r}"
    )
