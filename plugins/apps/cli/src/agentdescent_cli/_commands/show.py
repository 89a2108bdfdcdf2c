"""`agentdescent show`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
from attrs import asdict

from agentdescent import ConfigError, EvolutionResult, StoredRun, open_run
from agentdescent_cli._applying.target import present_source
from agentdescent_cli._commands.common import json_option, result_option, run_argument
from agentdescent_cli._project import find_config
from agentdescent_cli._results import Chosen, choose_result
from agentdescent_cli._terminal.outcome import as_data, print_outcome
from agentdescent_cli._terminal.text import (
    Row,
    bill,
    clip,
    command,
    heading,
    near,
    print_json,
    say,
    score,
    table,
)
from agentdescent_report import diff

T = TypeVar("T")

_SHOWN = 25
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_STATUSES = {
    "running": "in progress: this is the best so far",
    "stopped": "unfinished: this is the best so far, and `agentdescent run` goes on with it",
}


@click.command()
@run_argument
@click.option("--all", "everything", is_flag=True, help=f"Every row, not the last {_SHOWN}.")
@result_option
@json_option
def show(run: Path, everything: bool, number: int | None, as_json: bool) -> None:
    """Give a run's result, its diff from the seed, and each decision with its reason."""
    stored = open_run(run)
    chosen = choose_result(stored, run, number)
    result = chosen.result
    if as_json:
        records = {
            "decisions": [asdict(decision) for decision in result.decisions],
            "explanation": [asdict(evidence) for evidence in result.explanation],
            "result": chosen.number,
            "results": [_summary(*each) for each in enumerate(stored.results, 1)],
            "note": chosen.note,
        }
        print_json({"status": stored.status, **as_data(result), "diff": diff(result), **records})
        return
    status = chosen.note or _STATUSES.get(stored.status, stored.status)
    print_outcome(result, [("Status", status), *_hints(stored, chosen, run)])
    _print_results(stored, chosen)
    if lines := diff(result):
        heading("Diff from the seed")
        for line in lines:
            say(line, _COLOURS.get(line[:1], ""))
    _print_evidence(result, everything)
    if decisions := _last(result.decisions, "Decisions", everything):
        rows = ((f"{d.calls:,}", d.category, clip(d.reason, 300)) for d in decisions)
        table(["Calls", "Outcome", "Reason"], rows)


def _summary(number: int, result: EvolutionResult) -> dict[str, Any]:
    data = as_data(result)
    keys = ("verdict", "test", "final_reward", "calls", "cost", "estimated", "stop_reason")
    return {"result": number} | {key: data[key] for key in keys}


def _print_results(stored: StoredRun, chosen: Chosen) -> None:
    """List the finished results, unless the only one is on show."""
    if len(stored.results) <= (chosen.number is not None):
        return
    heading("Finished results (--result N takes one)")
    rows = (
        (
            f"{number}{' (shown)' * (number == chosen.number)}",
            score(result.test.final if result.test else None),
            score(result.final_reward),
            bill(result.total),
            result.stop_reason,
        )
        for number, result in enumerate(stored.results, 1)
    )
    table(["Result", "Test", "Held-out", "Spent by then", "Stopped"], rows)


def _hints(stored: StoredRun, chosen: Chosen, run: Path) -> list[Row]:
    """Where the run's project is now, and the command to give next."""
    if not {"config", "source"} <= stored.metadata.keys():  # It was not begun from a config.
        return []
    try:
        config = find_config(stored, run)
        source = stored.metadata["source"] and present_source(stored, config)
    except ConfigError as error:
        return [("Project", f"`apply` would refuse: {error}")]
    rows = [("Artifact", near(Path(source.path)))] if source else []
    if stored.status == "stopped":
        rows += [("Go on", command("run", config, "--run-dir", run))]
    if chosen.number and source and chosen.result.state != chosen.result.seed_state:
        by_default = chosen.number == len(stored.results) and stored.status != "running"
        which = [] if by_default else ["--result", chosen.number]
        rows += [("Apply", command("apply", run, *which))]
    return rows


def _print_evidence(result: EvolutionResult, everything: bool) -> None:
    kept = sorted((e for e in result.explanation if e.kept), key=lambda e: len(e.fixed))
    if shown := _last(kept, "Edits kept", everything):
        rows = (
            (len(e.fixed), len(e.broke), e.reason.partition(":")[0], clip(e.value or "(deleted)"))
            for e in shown
        )
        table(["Fixed", "Broke", "Evidence", "Edit"], rows)


def _last(rows: Sequence[T], title: str, everything: bool) -> Sequence[T]:
    """The rows to print, under a heading that says what is left out."""
    shown = rows if everything else rows[-_SHOWN:]
    if rows:
        part = f" ({len(shown)} of {len(rows):,}; --all shows the rest)"
        heading(title + part * (len(shown) < len(rows)))
    return shown
