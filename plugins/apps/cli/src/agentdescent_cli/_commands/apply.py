"""`agentdescent apply`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from agentdescent import ConfigError, StoredRun, open_run
from agentdescent_cli._commands.common import json_option, run_argument
from agentdescent_cli._source import Source, digest_of, result_path
from agentdescent_cli._terminal.text import near, print_json, say
from agentdescent_report import printable, verdict


@click.command()
@run_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. With no terminal it never asks.")
@click.option("--unfinished", is_flag=True, help="Take the best so far of an unfinished run.")
@json_option
def apply(run: Path, yes: bool, unfinished: bool, as_json: bool) -> None:
    """Write a run's result over your file or directory, and keep a backup beside it."""
    stored = open_run(run)
    source, result = _source(stored, run, unfinished), stored.result
    now, new, target = source.read(), source.content_of(result), near(Path(source.path))
    backup = None
    if result.state == result.seed_state:
        message = "Nothing to apply: the run kept no edit."
    elif now == new:
        message = f"{target} holds this result already."
    elif digest_of(now) != stored.metadata["source_digest"]:
        raise ConfigError(
            f"{target} has changed since the run began, so it was left alone; "
            f"the result is in {near(result_path(source, run))}"
        )
    else:
        say(verdict(result), stderr=True)
        if not yes and sys.stdin.isatty() and sys.stderr.isatty():
            click.confirm(f"Write it over {printable(target)}?", abort=True, err=True)
        backup = source.replace(now, new)
        message = f"Wrote {target}. The old version is {near(backup)}."
    if as_json:
        written = {"applied": backup is not None, "backup": backup and str(backup)}
        print_json({"path": source.path, **written, "message": message})
    else:
        say(message)


def _source(stored: StoredRun, run: Path, unfinished: bool) -> Source:
    if stored.status != "finished" and not unfinished:
        state = "still running" if stored.status == "running" else "unfinished"
        raise ConfigError(f"the run in {run} is {state}; for its best so far, add --unfinished")
    if "source_digest" not in stored.metadata or not stored.metadata.get("source"):
        raise ConfigError(
            f"the run in {run} did not begin from a file or a directory of a config, so there is "
            "nothing to write over; `agentdescent show` prints its result"
        )
    return Source(**stored.metadata["source"])
