"""What is never part of an artifact: the data, the config, the runs and what is made of them."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agentdescent_cli._config.schema import Config
from agentdescent_cli._config.task_files import cases_folder, files_named

EVAL_COLUMNS = ("id", "input", "expected", "output", "score", "feedback")

_DATA, _CONFIG, _RUNS = "the data", "the config", "stored runs"
_TASK_FILES = "a task's file"
_HEAD_BYTES = 4096
_LEDGER = "ledger.sqlite"
_LEDGER_ID = b"AgDe"  # SQLite keeps the application's id at byte 68.
_REPORT_TITLE = b"AgentDescent report</title>"


class LeftOut:
    """Decides which paths under `root` to leave out. `names` maps each to what it holds.

    `known` gives names that were left out earlier. They stay out, whatever they now hold.
    """

    def __init__(
        self,
        root: Path,
        config: Config | None,
        run_dir: Path | None = None,
        known: Mapping[str, str] | None = None,
    ) -> None:
        self._root = root
        self._named = dict(_named_by(config)) if config else {}
        if run_dir:
            self._named.setdefault(run_dir.absolute(), _RUNS)
        self.names = dict(known or {})
        for path, what in (dict(self._task_files(config)) | self._named).items():
            # The links that lead to a path are left out too, since deleting one would hide it.
            links = [step for step in (path, *path.parents) if step.is_symlink()]
            for place in (_real(path), *(_real(link.parent) / link.name for link in links)):
                if root in place.parents and not self._is_in_the_data(place):
                    self.names.setdefault(place.relative_to(root).as_posix(), what)

    def skips(self, name: str) -> bool:
        """Whether to leave out this relative path. A newly found one is added to `names`."""
        if name not in self.names and (what := self._behind(self._root / name)):
            self.names[name] = what
        return name in self.names

    def holds(self, path: Path) -> str | None:
        """What a file or a folder holds, if it is something that must be left out."""
        for named, what in self._named.items():
            if same_file(path, named) or (what == _DATA and _is_copy(path, named)):
                return what
        if path.is_dir():
            return _RUNS if _recognise(path / _LEDGER) == _RUNS else None
        return _recognise(path)

    def _task_files(self, config: Config | None) -> Iterator[tuple[Path, str]]:
        """A file that the skill's instructions name is its own, though a task has a copy."""
        if config is None or not self._root.is_dir():
            return
        skill = self._root / "SKILL.md"
        instructions = skill.read_text("utf-8", "replace") if skill.is_file() else ""
        for data in _data_files(config):
            if folder := cases_folder(config, data):
                yield folder, _DATA
            for file in map(_real, files_named(config, data)):
                if file.is_relative_to(self._root) and file != skill:
                    name = re.escape(file.relative_to(self._root).as_posix())
                    if not re.search(rf"(?<![\w-]){name}(?![\w-])", instructions):
                        yield file, _TASK_FILES

    def _is_in_the_data(self, path: Path) -> bool:
        folders = path.relative_to(self._root).parents
        return any(self.names.get(folder.as_posix()) == _DATA for folder in folders)

    def _behind(self, path: Path) -> str | None:
        """The same as `holds`, but also for a link into a folder that is left out."""
        folders = _real(path).parents if path.is_symlink() else ()
        places = [path, *(folder for folder in folders if self._root in folder.parents)]
        return next(filter(None, map(self.holds, places)), None)


def without(state: Mapping[str, str], names: Mapping[str, str]) -> dict[str, str]:
    """A directory's state, less these paths and everything under them."""
    folders = tuple(f"{name}/" for name in names)
    return {key: text for key, text in state.items() if not f"{path_of(key)}/".startswith(folders)}


def path_of(key: str) -> str:
    """The path in a state's key, which is either `PATH` or `/KIND/PATH`."""
    return key.split("/", 2)[2] if key.startswith("/") else key


def same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _data_files(config: Config) -> list[Path]:
    splits = (config.data.get(key) for key in ("path", "held_out", "test"))
    return [config.folder / name for name in splits if isinstance(name, str)]


def _named_by(config: Config) -> Iterator[tuple[Path, str]]:
    for path in (*_data_files(config), *(config.folder / n for n in _suites(config.policies))):
        yield path, _DATA
    yield config.path, _CONFIG
    yield config.folder / config.run.get("run_dir", "runs"), _RUNS


def _suites(value: Any) -> Iterator[str]:
    """Each `tasks = "FILE"` in a table, at any depth."""
    if isinstance(value, dict):
        if isinstance(value.get("tasks"), str):
            yield value["tasks"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _suites(item)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.


def _is_copy(path: Path, original: Path) -> bool:
    """Copying a project turns a link to the data into a file with the same bytes."""
    return path.is_file() and original.is_file() and filecmp.cmp(path, original, shallow=False)


def _recognise(path: Path) -> str | None:
    """Tell the commands' own outputs by how they begin, since they can have any name."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:  # Reading the artifact reports this, with the file's name.
        return None
    if head.startswith(b"SQLite format 3") and head[68:72] == _LEDGER_ID:
        return _RUNS
    if head.lstrip().startswith(b"<!doctype html>") and _REPORT_TITLE in head:
        return "a report"
    if head.removeprefix(b"\xef\xbb\xbf").startswith(",".join(EVAL_COLUMNS).encode()):
        return "the output of eval"
    return None
