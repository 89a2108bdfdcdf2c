"""`agentdescent compare`."""

from __future__ import annotations

from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from attrs import asdict

from agentdescent import (
    ConfigError,
    EvolutionResult,
    MetricScore,
    StoredRun,
    open_run,
    paired_interval,
)
from agentdescent.metrics import compare as compare_metrics
from agentdescent_cli._commands.common import PATH, json_option, result_option
from agentdescent_cli._commands.retest import compare_on
from agentdescent_cli._comparable import same_scorer, same_test_rows
from agentdescent_cli._results import choose_result
from agentdescent_cli._terminal.metrics import constraint_rows, estimate, metrics_data
from agentdescent_cli._terminal.text import (
    ESTIMATED,
    count,
    gain,
    heading,
    near,
    paragraph,
    print_json,
    score,
    table,
)
from agentdescent_report import money

Scores = dict[str, MetricScore]


@click.command()
@click.argument("runs", type=PATH, nargs=-1, required=True)
@click.option(
    "--on", "file", type=PATH, metavar="FILE", help="New rows, with the columns of the run's data."
)
@click.option("--config", type=PATH, help="With --on, the config to use. [default: the run's]")
@result_option
@json_option
def compare(
    runs: tuple[Path, ...],
    file: Path | None,
    config: Path | None,
    number: int | None,
    as_json: bool,
) -> None:
    """Set runs with the same test rows side by side, or test one run on new rows.

    Differences are from the first run. With --on, the run's seed and its result are scored on
    those rows of FILE that the run has not seen, within the config's budgets.
    """
    if file and len(runs) > 1:
        raise ConfigError("--on tests one run's result against its seed; name one run")
    if file:
        compare_on(runs[0], file, config, number, as_json)
    elif config or number is not None:
        raise ConfigError("--config and --result are for a test on new rows; name them with --on")
    else:
        _side_by_side(runs, as_json)


def _side_by_side(runs: tuple[Path, ...], as_json: bool) -> None:
    stored = [_tested(run) for run in runs]
    # Every pair, since a run of format 1 can match two that do not match each other.
    for (first, one), (second, other) in combinations(zip(runs, stored, strict=True), 2):
        if not same_test_rows(one, other):
            raise ConfigError(f"{second} and {first} were tested on different rows")
        if not same_scorer(one, other):
            raise ConfigError(f"{second} and {first} were scored in different ways")
    results = [run.results[-1] for run in stored]
    scores = [{c.final.task.id: c.final_reward for c in each.test_cases} for each in results]
    if not (shared := [name for name in scores[0] if all(name in each for each in scores)]):
        raise ConfigError("no test row was measured in all of these runs")
    columns = [[each[name] for name in shared] for each in scores]
    entries = [_entry(*row, columns[0]) for row in zip(runs, stored, columns, strict=True)]
    entries[0] |= {"difference": None, "interval": None}
    metrics = [_metrics(result, results[0], shared) for result in results]
    for entry, result, (own, against_first) in zip(entries, results, metrics, strict=True):
        entry["metrics"] = metrics_data(own)
        entry["metric_differences"] = {n: asdict(m.change) for n, m in against_first.items()}
        entry["constraints"] = [asdict(check) for check in result.constraints]
    if as_json:
        print_json({"n": len(shared), "runs": entries})
        return
    table(["Run", "Optimizer", "Test", "Difference", "Calls", "Cost"], map(_row, entries))
    paragraph(f"On {count(len(shared), 'test row')}. An interval that spans 0 shows no difference.")
    for entry in entries:
        for note in filter(None, (entry["note"], entry["estimated"] and ESTIMATED)):
            paragraph(f"{entry['run']}: {note}.")
    _print_metrics([entry["run"] for entry in entries], metrics)
    for entry, result in zip(entries, results, strict=True):
        for _, outcome in constraint_rows(result.constraints):
            paragraph(f"{entry['run']}: the constraint {outcome}.")


def _metrics(
    result: EvolutionResult, first: EvolutionResult, shared: list[str]
) -> tuple[Scores, Scores]:
    """A run's seed against its result, and then the first run's result against this one."""
    ours, theirs = ({c.final.task.id: c for c in run.test_cases} for run in (result, first))
    after = [ours[name].final_metrics for name in shared]
    own = compare_metrics([ours[name].seed_metrics for name in shared], after)
    if result is first:
        return own, {}
    return own, compare_metrics([theirs[name].final_metrics for name in shared], after)


def _print_metrics(runs: list[str], metrics: list[tuple[Scores, Scores]]) -> None:
    rows = []
    for name in dict.fromkeys(name for own, _ in metrics for name in own):
        for run, (own, against_first) in zip(runs, metrics, strict=True):
            if each := own.get(name):
                other = against_first.get(name)
                difference = estimate(other.change, signed=True) if other else ""
                rows.append((name, run, estimate(each.seed), estimate(each.final), difference))
    if rows:
        heading("Metrics (means, with 95% intervals)")
        table(["Metric", "Run", "Seed", "Result", "Difference"], rows)


def _tested(path: Path) -> StoredRun:
    if not (run := open_run(path)).results:
        raise ConfigError(f"the run in {path} is unfinished, so it has no test score yet")
    if not run.results[-1].test:
        raise ConfigError(f"the run in {path} had no test rows")
    return run


def _entry(path: Path, run: StoredRun, scores: list[float], first: list[float]) -> dict[str, Any]:
    chosen = choose_result(run, path, len(run.results))
    return {
        "run": near(path),
        "aggregator": chosen.result.policies["aggregator"]["name"],
        "pooled": chosen.result.pooled,
        "test": fmean(scores),
        "difference": fmean(scores) - fmean(first),
        "interval": paired_interval(first, scores),
        "calls": chosen.result.calls,
        "cost": chosen.result.total.cost,
        "estimated": chosen.result.total.estimated,
        "note": chosen.note,
    }


def _row(entry: dict[str, Any]) -> list[str]:
    difference = gain(entry["difference"], entry["interval"]) if entry["interval"] else ""
    bill = [f"{entry['calls']:,}", money(entry["cost"]) + " (estimated)" * entry["estimated"]]
    return [entry["run"], entry["aggregator"], score(entry["test"]), difference, *bill]
