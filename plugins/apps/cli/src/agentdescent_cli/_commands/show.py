"""`agentdescent show`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from attrs import asdict

from agentdescent import ConfigError, EvolutionResult, StoredRun, open_run
from agentdescent_cli._applying.target import present_source
from agentdescent_cli._commands.common import (
    alternative_option,
    json_option,
    result_option,
    run_argument,
)
from agentdescent_cli._flagged import flagged_rows
from agentdescent_cli._project import find_config
from agentdescent_cli._results import Chosen, choose_alternative, choose_result
from agentdescent_cli._terminal.details import (
    SHOWN,
    print_decisions,
    print_diff,
    print_evidence,
    print_flagged,
)
from agentdescent_cli._terminal.metrics import print_metrics
from agentdescent_cli._terminal.outcome import (
    advice_data,
    alternative_rows,
    as_data,
    print_outcome,
    steps_of,
)
from agentdescent_cli._terminal.text import (
    Row,
    bill,
    command,
    facts,
    heading,
    near,
    print_json,
    say,
    score,
    table,
)
from agentdescent_report import caution, diff

_STATUSES = {
    "running": "in progress: this is the best so far",
    "stopped": "unfinished: this is the best so far, and `agentdescent run` goes on with it",
}


@click.command()
@run_argument
@click.option("--all", "everything", is_flag=True, help=f"Every row, not the last {SHOWN}.")
@result_option
@alternative_option
@json_option
def show(
    run: Path, everything: bool, number: int | None, alternative: str | None, as_json: bool
) -> None:
    """Give a run's result, its diff from the seed, and each decision with its reason."""
    stored = open_run(run)
    chosen = choose_result(stored, run, number)
    result, which = chosen.result, ["--result", number] if number else []
    if alternative is not None:
        data = _alternative_data(chosen, run, alternative)
        if as_json:
            print_json(data)
            return
        scoring = _scoring_hint(stored, run, *which, "--alternative", alternative)
        _print_alternative(result, data, scoring, everything)
        return
    steps = steps_of(run, number)
    if as_json:
        records = {
            "diff": diff(result),
            "decisions": [asdict(decision) for decision in result.decisions],
            "explanation": [asdict(evidence) for evidence in result.explanation],
            "result": chosen.number,
            "results": [_summary(run, *each) for each in enumerate(stored.results, 1)],
            "note": chosen.note,
        }
        outcome = as_data(result, run) | advice_data(result, steps)
        print_json({"status": stored.status, **outcome, **records})
        return
    status = chosen.note or _STATUSES.get(stored.status, stored.status)
    others = alternative_rows(result, run, *which)
    print_outcome(result, [("Status", status), *others, *_hints(stored, chosen, run)], steps)
    print_metrics(result)
    _print_results(stored, chosen)
    print_diff(diff(result))
    print_evidence(result, everything, of_folded="unfolded" in result.alternatives)
    print_flagged(flagged_rows(result, run), everything)
    print_decisions(result, everything)


def _alternative_data(chosen: Chosen, run: Path, name: str) -> dict[str, Any]:
    other = choose_alternative(chosen.result, run, name)
    return {
        "alternative": name,
        "reason": other.reason,
        "rendered": other.rendered,
        "diff": diff(chosen.result, alternative=name),
        "result": chosen.number,
        "note": chosen.note,
    }


def _print_alternative(
    result: EvolutionResult, data: dict[str, Any], hints: list[Row], everything: bool
) -> None:
    rows = [("Alternative", f"{data['alternative']}, which is not the result and was not tested")]
    rows += [("Reason", data["reason"])]
    rows += [("Note", data["note"])] if data["note"] else []
    facts([*rows, *hints])
    print_diff(data["diff"])
    if data["alternative"] == "unfolded":
        print_evidence(result, everything)
    heading("In full")
    say(data["rendered"].replace("\r\n", "\n"))


def _scoring_hint(stored: StoredRun, run: Path, *options: object) -> list[Row]:
    if "config" not in stored.metadata:
        return []
    try:
        return [("Score it", command("eval", find_config(stored, run), "--run-dir", run, *options))]
    except ConfigError:  # Any config with the run's strategy will do, so the user must name it.
        return [("Score it", command("eval", "CONFIG", "--run-dir", run, *options))]


def _summary(run: Path, number: int, result: EvolutionResult) -> dict[str, Any]:
    data = as_data(result, run)
    keys = ("verdict", "test", "final_reward", "pooled", "scored_on", "calls", "cost", "estimated")
    return {"result": number} | {key: data[key] for key in (*keys, "stop_reason")}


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
    pooled = any(result.pooled for result in stored.results)
    table(
        [
            "Result",
            "Test",
            "Search (optimistic)" if pooled else "Held-out",
            "Spent by then",
            "Stopped",
        ],
        rows,
    )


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
    result = chosen.result
    if chosen.number and source and result.state != result.seed_state and not caution(result):
        by_default = chosen.number == len(stored.results) and stored.status != "running"
        which = [] if by_default else ["--result", chosen.number]
        rows += [("Apply", command("apply", run, *which))]
    return rows
