"""A piece of advice, and the commands that it can name."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from attrs import field, frozen

from agentdescent_report._records import Records


@frozen
class NextStep:
    """One thing to do after a run.

    `cause` is a fixed word for programs, `text` says what happened and what to do about it, and
    `commands` are command lines to paste, in which a word in capitals is yours to fill in.
    """

    cause: str
    text: str
    commands: list[str] = field(factory=list, hash=False)


class Commands:
    """Each gives one command line, or none if the run has no directory or no config for it."""

    def __init__(self, records: Records, config: Path | None) -> None:
        run = records.run
        stored = run.metadata.get("config") if run else None
        self.has_config = bool(config or stored)
        self._has_source = bool(run and run.metadata.get("source"))
        self._run = _short(records.folder) if records.folder else ""
        self._config = _short(config or Path(str(stored))) if self.has_config else ""
        latest = not run or (records.number == len(run.results) and run.status != "running")
        self._which = [] if latest or not records.number else ["--result", str(records.number)]

    def resume(self) -> list[str]:
        return self._with_config("run", self._config, "--run-dir", self._run)

    def reuse(self) -> list[str]:
        return self._with_config("run", self._config, "--from", self._run)

    def try_rows(self) -> list[str]:
        return self._with_config("plan", self._config, "--try", "5")

    def compare(self) -> list[str]:
        return self._with_config("compare", self._run, *self._which, "--on", "NEW_ROWS")

    def score(self, alternative: str) -> list[str]:
        chosen = ["--run-dir", self._run, *self._which, "--alternative", alternative]
        return self._with_config("eval", self._config, *chosen)

    def apply(self) -> list[str]:
        return self._with_config("apply", self._run, *self._which) if self._has_source else []

    def show(self, *options: str) -> list[str]:
        return [_line("show", self._run, *self._which, *options)] if self._run else []

    def _with_config(self, *words: str) -> list[str]:
        return [_line(*words)] if self.has_config else []


def _line(*words: str) -> str:
    return shlex.join(["agentdescent", *words])


def _short(path: Path) -> str:
    whole = Path(os.path.normpath(path.absolute()))
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)
