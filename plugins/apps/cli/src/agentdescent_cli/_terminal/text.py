"""Printing. Whatever is printed may be a user's or a model's text, so none of it is markup."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from agentdescent import Usage
from agentdescent_report import money, printable

ESTIMATED = "part of the bill is an estimate: some calls ended without saying what they used"
_UNWRAPPED = 10_000

Row = tuple[str, str]


def console(stderr: bool = False) -> Console:
    """A console that is plain and unwrapped in a pipe, whatever the environment asks for."""
    stream = sys.stderr if stderr else sys.stdout
    if stream.isatty():
        return Console(file=stream)
    return Console(file=stream, force_terminal=False, color_system=None, width=_UNWRAPPED)


def literal(text: object, style: str = "") -> Text:
    return Text(printable(text), style)


def say(text: object = "", style: str = "", stderr: bool = False) -> None:
    console(stderr).print(literal(text, style), soft_wrap=True)


def paragraph(text: str, style: str = "") -> None:
    console().print(literal(text, style))


def heading(text: str) -> None:
    say()
    say(text, "bold")


def facts(rows: Iterable[Row]) -> None:
    """Labelled lines. They are never folded, so that a path or a command can be copied."""
    rows = list(rows)
    width = max((len(label) for label, _ in rows), default=0) + 2
    for label, value in rows:
        console().print(literal(label.ljust(width), "cyan") + literal(value), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=None, pad_edge=False, header_style="cyan")
    for title in header:
        grid.add_column(literal(title), overflow="fold")
    for row in rows:
        grid.add_row(*map(literal, row))
    console().print(grid)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def command(*words: object) -> str:
    """A command line that can be pasted."""
    return shlex.join(
        ["agentdescent", *(near(w) if isinstance(w, Path) else str(w) for w in words)]
    )


def near(path: Path) -> str:
    """A path as short as it can be written from here without climbing."""
    whole = Path(os.path.normpath(path.absolute()))
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def score(value: float | None) -> str:
    return "not measured" if value is None else f"{value:.3f}"


def gain(value: float, interval: Sequence[float]) -> str:
    return f"{value:+.3f} (95% interval {interval[0]:+.3f} to {interval[1]:+.3f})"


def bill(usage: Usage) -> str:
    tokens = f", {count(usage.tokens, 'token')}" if usage.tokens else ""
    caveat = " (partly estimated)" * usage.estimated
    return f"{count(usage.calls, 'call')}{tokens}, cost {money(usage.cost)}{caveat}"


def tally(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join(f"{number:,} {kind}" for kind, number in ranked)


def clip(text: object, length: int = 100) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= length else line[: length - 3] + "..."
