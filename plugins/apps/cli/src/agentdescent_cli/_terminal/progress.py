"""A run's progress: a live panel in a terminal, plain lines in a log, and a file for programs."""

from __future__ import annotations

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from agentdescent import Progress, Usage
from agentdescent_cli._terminal.standing import Standing
from agentdescent_cli._terminal.text import Row, bill, clip, console, literal, say, score

_FILE_NAME = "progress.json"
_PHASES = {"seed": "scoring the seed", "search": "searching", "test": "scoring the test rows"}
_LOG_SECONDS, _FILE_SECONDS = 10, 1


class _Every:
    """Says yes once in so many seconds, and at each new phase."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._phase, self._when = seconds, "", 0.0

    def is_due(self, phase: str) -> bool:
        if phase == self._phase and time.monotonic() - self._when < self._seconds:
            return False
        self._phase, self._when = phase, time.monotonic()
        return True


class Watcher:
    """Holds the latest report of a run, to be drawn, logged and saved."""

    def __init__(self, limits: Mapping[str, Any], phase: str | None, run_dir: Path | None) -> None:
        self._standing, self._phase, self._run_dir = Standing(limits), phase, run_dir
        self._latest: dict[str, Any] = {}
        self._logging, self._saving = _Every(_LOG_SECONDS), _Every(_FILE_SECONDS)

    def note(self, progress: Progress) -> None:
        self._latest = self._standing.of(progress)
        if self._saving.is_due(progress.phase):
            self._save(self._latest)

    def log(self, progress: Progress) -> None:
        self.note(progress)
        if self._logging.is_due(progress.phase):
            say(" | ".join(f"{name.lower()}: {value}" for name, value in self._rows()), stderr=True)

    def end(self) -> None:
        if self._latest:  # otherwise the directory may be another run's
            self._save(self._latest | {"phase": "ended", "seconds_left": 0, "waiting": None})

    def __rich__(self) -> RenderableType:
        grid, now = Table.grid(padding=(0, 2)), self._latest
        bar = ProgressBar(now.get("max_calls"), now.get("calls", 0), width=40)
        grid.add_row(literal("Budget", "cyan"), bar)
        for name, value in self._rows():
            grid.add_row(literal(name, "cyan"), literal(value))
        return grid

    def _save(self, standing: dict[str, Any]) -> None:
        if self._run_dir is None:
            return
        updated = datetime.now(UTC).isoformat(timespec="seconds")
        draft = self._run_dir / f"{_FILE_NAME}.new"
        with suppress(OSError):  # a report that cannot be written must not end a paid run
            draft.write_text(json.dumps(standing | {"updated": updated}, indent=2) + "\n")
            draft.replace(self._run_dir / _FILE_NAME)

    def _rows(self) -> list[Row]:
        if not (now := self._latest):
            return [("Now", "starting")]
        spent = bill(Usage(now["calls"], now["tokens"], 0, now["cost"], now["estimated"]))
        if now["max_calls"]:
            spent = spent.replace(" ", f" of {now['max_calls']:,} ", 1)
        phase = self._phase or _PHASES.get(now["phase"], now["phase"])
        rows = [("Now", f"{phase}, {timedelta(seconds=int(now['seconds']))}"), ("Spent", spent)]
        if now["seconds_left"] is not None:
            rows += [("Time left", f"up to about {timedelta(seconds=now['seconds_left'])}")]
        if now["best_reward"] is not None:
            seed = score(now["seed_reward"])
            rows += [("Best so far", f"{score(now['best_reward'])} (seed {seed}; optimistic)")]
        if now["waiting"]:
            rows += [("Waiting", clip(now["waiting"], 300))]
        return rows


class _Warnings(logging.Handler):
    """Prints what core logs above the panel. It may quote a server, so it is made printable."""

    def __init__(self, screen: Console) -> None:
        super().__init__(logging.WARNING)
        self._screen = screen

    def emit(self, record: logging.LogRecord) -> None:
        line = " ".join(record.getMessage().split())
        self._screen.print(literal(f"warning: {line}", "yellow"), soft_wrap=True)


@contextmanager
def _showing_warnings(screen: Console) -> Iterator[None]:
    logger, handler = logging.getLogger("agentdescent"), _Warnings(screen)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def watching(
    limits: Mapping[str, Any] | None, phase: str | None = None, run_dir: Path | None = None
) -> Iterator[Callable[[Progress], None]]:
    """Gives an `on_progress`. What the user's own code prints meanwhile goes to standard error."""
    watcher, screen = Watcher(limits or {}, phase, run_dir), console(stderr=True)
    with redirect_stdout(sys.stderr), _showing_warnings(screen):
        try:
            if screen.is_interactive:
                with Live(watcher, console=screen, transient=True):
                    yield watcher.note
            else:
                yield watcher.log
        finally:
            watcher.end()
