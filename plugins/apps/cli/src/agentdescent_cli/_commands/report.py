"""`agentdescent report`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from agentdescent import ConfigError, Task, open_run
from agentdescent_cli._commands.common import PATH, json_option, result_option, run_argument
from agentdescent_cli._config.data import read_splits
from agentdescent_cli._config.schema import load_config
from agentdescent_cli._flagged import saved_tasks
from agentdescent_cli._results import choose_result
from agentdescent_cli._terminal.outcome import config_of
from agentdescent_cli._terminal.text import near, print_json, say
from agentdescent_report import write_report


@click.command()
@run_argument
@click.option(
    "--output", "-o", type=PATH, metavar="FILE", help="[default: RUN/report.html, or report-N.html]"
)
@click.option("--title", help="The page's heading. [default: the run's name]")
@result_option
@json_option
def report(
    run: Path, output: Path | None, title: str | None, number: int | None, as_json: bool
) -> None:
    """Write a run's report as one HTML file that needs no network."""
    stored = open_run(run)
    chosen, config = choose_result(stored, run, number), config_of(stored, run)
    name = f"report-{number}.html" if number else "report.html"
    tasks = _tasks(run, config)
    path = write_report(
        run, output or run / name, title=title, result=number, tasks=tasks, config=config
    )
    if chosen.note:
        say(f"note: {chosen.note}", "yellow", stderr=True)
    if as_json:
        print_json({"report": str(path), "result": chosen.number, "note": chosen.note})
    else:
        say(f"Wrote {near(path)}.")


def _tasks(run: Path, config: Path | None) -> Iterator[Task]:
    """The rows that the page may ask for. The data is read only if it does."""
    yield from saved_tasks(run)
    if config:
        with suppress(ConfigError):  # the page then says what it lacks
            splits = read_splits(load_config(config), run)
            yield from (*splits.train, *splits.held_out, *splits.test)
