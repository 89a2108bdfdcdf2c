"""`agentdescent report`."""

from __future__ import annotations

from pathlib import Path

import click

from agentdescent_cli._commands.common import PATH, json_option, run_argument
from agentdescent_cli._terminal.text import near, print_json, say
from agentdescent_report import write_report


@click.command()
@run_argument
@click.option("--output", "-o", type=PATH, metavar="FILE", help="[default: RUN/report.html]")
@click.option("--title", help="The page's heading. [default: the run's name]")
@json_option
def report(run: Path, output: Path | None, title: str | None, as_json: bool) -> None:
    """Write a run's report as one HTML file that needs no network."""
    path = write_report(run, output or run / "report.html", title=title)
    if as_json:
        print_json({"report": str(path)})
    else:
        say(f"Wrote {near(path)}.")
