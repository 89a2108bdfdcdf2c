"""A run's progress on standard error: a live panel in a terminal, and plain lines in a log."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from agentdescent import Progress, Usage
from agentdescent_cli._terminal.text import (
    Row,
    bill,
    clip,
    console,
    count,
    literal,
    say,
    score,
    tally,
)

_PHASES = {"seed": "scoring the seed", "search": "searching", "test": "scoring the test rows"}
_LOG_SECONDS = 10
COMMITS = ("committed", "population-select")


class Watcher:
    """Holds the latest report of a run, to be drawn or logged."""

    def __init__(self, max_calls: int | None, phase: str | None) -> None:
        self.latest: Progress | None = None
        self._max_calls = max_calls
        self._phase = phase
        self._began = time.monotonic()
        self._logged = ("", self._began)

    def note(self, progress: Progress) -> None:
        self.latest = progress

    def log(self, progress: Progress) -> None:
        self.note(progress)
        phase, when = self._logged
        if progress.phase != phase or time.monotonic() - when >= _LOG_SECONDS:
            self._logged = (progress.phase, time.monotonic())
            say(" | ".join(f"{name.lower()}: {value}" for name, value in self._rows()), stderr=True)

    def __rich__(self) -> RenderableType:
        grid = Table.grid(padding=(0, 2))
        calls = self.latest.calls if self.latest else 0
        grid.add_row(literal("Budget", "cyan"), ProgressBar(self._max_calls, calls, width=40))
        for name, value in self._rows():
            grid.add_row(literal(name, "cyan"), literal(value))
        return grid

    def _rows(self) -> list[Row]:
        elapsed = timedelta(seconds=int(time.monotonic() - self._began))
        if (now := self.latest) is None:
            return [("Now", f"starting, {elapsed}")]
        spent = bill(sum(now.usage.values(), Usage()))
        if self._max_calls:
            spent = spent.replace(" ", f" of {self._max_calls:,} ", 1)
        phase = self._phase or _PHASES.get(now.phase, now.phase)
        rows = [("Now", f"{phase}, {elapsed}"), ("Spent", spent)]
        if now.held_out_reward is not None:
            refused = dict(now.outcomes)
            commits = sum(refused.pop(kind, 0) for kind in COMMITS)
            scores = f"{score(now.held_out_reward)} (seed {score(now.seed_reward)}; optimistic)"
            rows += [("Score", f"{scores}, {count(commits, 'commit')}")]
            rows += [("Refused", tally(refused) or "none")]
        if now.retrying:
            rows += [("Waiting", clip(now.retrying, 300))]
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
    max_calls: int | None, phase: str | None = None
) -> Iterator[Callable[[Progress], None]]:
    """Gives an `on_progress`. What the user's own code prints meanwhile goes to standard error."""
    watcher, screen = Watcher(max_calls, phase), console(stderr=True)
    with redirect_stdout(sys.stderr), _showing_warnings(screen):
        if screen.is_interactive:
            with Live(watcher, console=screen, transient=True):
                yield watcher.note
        else:
            yield watcher.log
