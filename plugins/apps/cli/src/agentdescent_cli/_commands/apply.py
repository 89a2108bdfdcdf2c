"""`agentdescent apply`."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import click

from agentdescent import ConfigError, StoredRun, open_run
from agentdescent_cli._applying.backup import back_up
from agentdescent_cli._applying.changes import Changes, directory_changes, file_changes
from agentdescent_cli._applying.target import Target, check_not_shared, read_target
from agentdescent_cli._commands.common import PATH, json_option, result_option, run_argument
from agentdescent_cli._config.schema import load_config
from agentdescent_cli._left_out import path_of
from agentdescent_cli._project import find_config
from agentdescent_cli._results import Chosen, choose_result
from agentdescent_cli._source import result_path
from agentdescent_cli._terminal.text import command, near, print_json, say
from agentdescent_report import printable, verdict


@click.command()
@run_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. With no terminal it never asks.")
@click.option("--unfinished", is_flag=True, help="Take the best so far of an unfinished run.")
@click.option(
    "--config",
    "given",
    type=PATH,
    metavar="FILE",
    help="The config of the project to write to. [default: the one that the run lies with]",
)
@result_option
@json_option
def apply(
    run: Path, yes: bool, unfinished: bool, given: Path | None, number: int | None, as_json: bool
) -> None:
    """Write a run's result over your file or directory, and keep a backup."""
    if unfinished and number is not None:
        raise ConfigError("--result takes a finished result, so remove it or --unfinished")
    stored = open_run(run)
    chosen = choose_result(stored, run, number)
    _check_run(stored, chosen, run, unfinished)
    config = load_config(given).path if given else find_config(stored, run)
    target, result = read_target(stored, chosen.result, run, config), chosen.result
    source, backup = target.source, None
    place = near(Path(source.path))
    if chosen.note:
        say(f"note: {chosen.note}", "yellow", stderr=True)
    if result.state == result.seed_state:
        message = "Nothing to apply: the run kept no edit."
    elif target.now == target.new:
        message = f"{place} holds this result already."
    elif target.has_changed:
        where = f"the result is in {near(result_path(source, run))}"
        if stored.results and chosen.number != len(stored.results):
            which = ["--result", number] if number else []
            where = f"to see the result: {command('show', run, *which)}"
        raise ConfigError(f"{place} has changed since the run began, so it was left alone; {where}")
    else:
        with tempfile.TemporaryDirectory() as drafts:
            changes = _changes(target, Path(drafts))
            if not given:
                check_not_shared(stored, config, source, list(changes.rewritten))
            changes.check()
            say(verdict(result), stderr=True)
            if not yes and sys.stdin.isatty() and sys.stderr.isatty():
                click.confirm(f"Write it over {printable(place)}?", abort=True, err=True)
            backup = _back_up(target, config, run)
            changes.make()
        message = f"Wrote {place}. The old version is {near(backup)}."
    if target.spared:
        message += f" Left alone, as no part of the artifact: {', '.join(target.spared)}."
    if as_json:
        written = {"applied": backup is not None, "backup": backup and str(backup)}
        taken = {"result": chosen.number, "note": chosen.note}
        print_json({"path": source.path, **written, **taken, "message": message})
    else:
        say(message)


def _check_run(stored: StoredRun, chosen: Chosen, run: Path, unfinished: bool) -> None:
    if chosen.number is None and not unfinished:
        state = "still running" if stored.status == "running" else "unfinished"
        advice = "for its best so far, add --unfinished"
        if stored.results:
            advice += f", or for its last finished result, --result {len(stored.results)}"
        raise ConfigError(f"the run in {run} is {state}; {advice}")
    if not all(stored.metadata.get(key) for key in ("config", "source", "source_digest")):
        raise ConfigError(
            f"the run in {run} did not begin from a file or a directory of a config, so there is "
            "nothing to write over; `agentdescent show` prints its result"
        )


def _changes(target: Target, drafts: Path) -> Changes:
    path = Path(target.source.path)
    if isinstance(target.new, str):
        return file_changes(path, target.new)
    assert isinstance(target.now, dict)
    return directory_changes(path, target.now, target.new, drafts)


def _back_up(target: Target, config: Path, run: Path) -> Path:
    path = Path(target.source.path)
    if config.parent.resolve().is_relative_to(path):
        # Beside this directory is outside the project, so the run keeps the artifact's files.
        return back_up(path, run.absolute(), only=map(path_of, target.now))
    return back_up(path, path.parent)
