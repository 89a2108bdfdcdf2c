"""`agentdescent compare`."""

from __future__ import annotations

from pathlib import Path
from statistics import fmean
from typing import Any

import click

from agentdescent import ConfigError, StoredRun, open_run, paired_interval
from agentdescent_cli._commands.common import PATH, json_option
from agentdescent_cli._terminal.text import count, gain, near, paragraph, print_json, score, table
from agentdescent_report import money


@click.command()
@click.argument("runs", type=PATH, nargs=-1, required=True)
@json_option
def compare(runs: tuple[Path, ...], as_json: bool) -> None:
    """Set runs with the same test rows side by side. Differences are from the first."""
    stored = [_tested(run) for run in runs]
    for path, run in zip(runs, stored, strict=True):
        if run.identity["data"]["test"] != stored[0].identity["data"]["test"]:
            raise ConfigError(f"{path} and {runs[0]} were tested on different rows")
        if run.identity["scorer"] != stored[0].identity["scorer"]:
            raise ConfigError(f"{path} and {runs[0]} were scored in different ways")
    scores = [{c.final.task.id: c.final.reward for c in run.result.test_cases} for run in stored]
    if not (shared := [name for name in scores[0] if all(name in each for each in scores)]):
        raise ConfigError("no test row was measured in all of these runs")
    columns = [[each[name] for name in shared] for each in scores]
    entries = [_entry(*row, columns[0]) for row in zip(runs, stored, columns, strict=True)]
    entries[0] |= {"difference": None, "interval": None}
    if as_json:
        print_json({"n": len(shared), "runs": entries})
        return
    table(["Run", "Optimizer", "Test", "Difference", "Calls", "Cost"], map(_row, entries))
    paragraph(f"On {count(len(shared), 'test row')}. An interval that spans 0 shows no difference.")


def _tested(path: Path) -> StoredRun:
    if (run := open_run(path)).status != "finished":
        raise ConfigError(f"the run in {path} is unfinished, so it has no test score yet")
    if not run.result.test:
        raise ConfigError(f"the run in {path} had no test rows")
    return run


def _entry(path: Path, run: StoredRun, scores: list[float], first: list[float]) -> dict[str, Any]:
    return {
        "run": near(path),
        "aggregator": run.result.policies["aggregator"]["name"],
        "test": fmean(scores),
        "difference": fmean(scores) - fmean(first),
        "interval": paired_interval(first, scores),
        "calls": run.result.calls,
        "cost": run.result.total.cost,
    }


def _row(entry: dict[str, Any]) -> list[str]:
    difference = gain(entry["difference"], entry["interval"]) if entry["interval"] else ""
    bill = [f"{entry['calls']:,}", money(entry["cost"])]
    return [entry["run"], entry["aggregator"], score(entry["test"]), difference, *bill]
