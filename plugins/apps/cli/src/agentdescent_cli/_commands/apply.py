"""`agentdescent apply`."""

from __future__ import annotations

import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import click
from attrs import frozen

from agentdescent import ConfigError, StoredRun, open_run
from agentdescent_cli._applying.backup import back_up
from agentdescent_cli._applying.changes import Changes, directory_changes, file_changes
from agentdescent_cli._applying.parts import read_parts_target
from agentdescent_cli._applying.target import Target, check_not_shared, present_source, read_target
from agentdescent_cli._commands.common import PATH, json_option, result_option, run_argument
from agentdescent_cli._config.schema import load_config
from agentdescent_cli._left_out import path_of
from agentdescent_cli._project import find_config, readable_config
from agentdescent_cli._results import Chosen, choose_result
from agentdescent_cli._source import Source, result_path
from agentdescent_cli._terminal.text import command, near, print_json, say
from agentdescent_report import caution, next_steps, printable, verdict

_NO_EDIT = "Nothing to apply: the run kept no edit."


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
    """Write a run's result over your file, directory or parts, and keep a backup."""
    if unfinished and number is not None:
        raise ConfigError("--result takes a finished result, so remove it or --unfinished")
    stored = open_run(run)
    chosen = choose_result(stored, run, number)
    _check_run(stored, chosen, run, unfinished)
    config = load_config(given).path if given else find_config(stored, run)
    request = _Request(stored, chosen, run, config, number, yes, given is not None)
    if chosen.note:
        say(f"note: {chosen.note}", "yellow", stderr=True)
    has_parts = stored.metadata["source"]["kind"] == "parts"
    data = _apply_parts(request) if has_parts else _apply_whole(request)
    if as_json:
        print_json(
            {
                **data,
                "result": chosen.number,
                "note": chosen.note,
                "caution": request.caution,
            }
        )
    else:
        say(data["message"])


@frozen(slots=False)
class _Request:
    stored: StoredRun
    chosen: Chosen
    run: Path
    config: Path
    number: int | None
    yes: bool
    config_was_given: bool

    @cached_property
    def caution(self) -> str | None:
        """From the run's own test, or else from a later comparison on new rows."""
        steps = next_steps(self.run, result=self.number)
        compared = next((step.text for step in steps if step.cause == "worse"), None)
        return caution(self.chosen.result) or compared

    def where_to_look(self, source: Source) -> str:
        if self.stored.results and self.chosen.number != len(self.stored.results):
            which = ["--result", self.number] if self.number else []
            return f"to see the result: {command('show', self.run, *which)}"
        return f"the result is in {near(result_path(source, self.run))}"

    def approve(self, changes: Changes, source: Source, place: str) -> None:
        if not self.config_was_given:
            check_not_shared(self.stored, self.config, source, list(changes.rewritten))
        changes.check()
        say(verdict(self.chosen.result), stderr=True)
        if self.caution:
            say(f"caution: {self.caution}", "yellow", stderr=True)
        if not self.yes and sys.stdin.isatty() and sys.stderr.isatty():
            click.confirm(f"Write it over {printable(place)}?", abort=True, err=True)


def _apply_whole(request: _Request) -> dict[str, Any]:
    result = request.chosen.result
    target = read_target(request.stored, result, request.run, request.config)
    source, backup = target.source, None
    place = near(Path(source.path))
    if result.state == result.seed_state:
        message = _NO_EDIT
    elif target.now == target.new:
        message = f"{place} holds this result already."
    elif target.has_changed:
        where = request.where_to_look(source)
        raise ConfigError(f"{place} has changed since the run began, so it was left alone; {where}")
    else:
        with tempfile.TemporaryDirectory() as drafts:
            changes = _changes(target, Path(drafts))
            request.approve(changes, source, place)
            backup = _back_up(target, request.config, request.run)
            changes.make()
        message = f"Wrote {place}. The old version is {near(backup)}."
    if target.spared:
        message += f" Left alone, as no part of the artifact: {', '.join(target.spared)}."
    written = {"applied": backup is not None, "backup": backup and str(backup)}
    return {"path": source.path, **written, "message": message}


def _apply_parts(request: _Request) -> dict[str, Any]:
    result, source = request.chosen.result, present_source(request.stored, request.config)
    data = {"path": source.path, "applied": False, "backup": None, "backups": {}}
    if result.state == result.seed_state:
        return data | {"message": _NO_EDIT}
    where = request.where_to_look(source)
    try:
        target = read_parts_target(request.stored, result, source, readable_config(request.config))
    except ConfigError as error:
        raise ConfigError(f"{error}. So nothing was written; {where}") from error
    if not target.outdated:
        return data | {"message": "Every part holds this result already."}
    if target.changed:
        raise ConfigError(
            f"part {', '.join(target.changed)} has changed since the run began, "
            f"so nothing was written; {where}"
        )
    if target.homeless:
        raise ConfigError(
            f"part {', '.join(target.homeless)} has no file to be written to, so nothing was "
            f"written; name its `file` in {near(request.config)}, or copy by hand: {where}"
        )
    changes = target.changes()
    places = ", ".join(map(near, changes.rewritten))
    request.approve(changes, source, places)
    backups = {path: back_up(path, path.parent) for path in changes.rewritten}
    changes.make()
    message = f"Wrote {places}. The old versions are {', '.join(map(near, backups.values()))}."
    if quotes := target.quotes():
        message += f" The config now quotes the new text of {', '.join(quotes)}."
    by_path = {str(path): str(backup) for path, backup in backups.items()}
    return data | {"applied": True, "backups": by_path, "message": message}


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
        return file_changes(path, target.new, target.source.pointer)
    assert isinstance(target.now, dict)
    return directory_changes(path, target.now, target.new, drafts)


def _back_up(target: Target, config: Path, run: Path) -> Path:
    path = Path(target.source.path)
    if config.parent.resolve().is_relative_to(path):
        # Beside this directory is outside the project, so the run keeps the artifact's files.
        return back_up(path, run.absolute(), only=map(path_of, target.now))
    return back_up(path, path.parent)
