"""`agentdescent eval`."""

from __future__ import annotations

import csv
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from agentdescent import (
    Alternative,
    ConfigError,
    Evaluation,
    LedgerError,
    Task,
    Usage,
    evaluate,
    open_run,
    resolve,
)
from agentdescent_cli._commands.common import (
    FAILED,
    PATH,
    Failure,
    alternative_option,
    config_argument,
    json_option,
    result_option,
)
from agentdescent_cli._config.data import Splits
from agentdescent_cli._config.job import opened
from agentdescent_cli._config.schema import load_config
from agentdescent_cli._left_out import EVAL_COLUMNS
from agentdescent_cli._results import Chosen, choose_alternative, choose_result
from agentdescent_cli._terminal.metrics import estimate, metrics_data
from agentdescent_cli._terminal.outcome import estimate_data, estimate_rows, usage_data
from agentdescent_cli._terminal.progress import watching
from agentdescent_cli._terminal.text import bill, facts, print_json, say, tally
from agentdescent_report import printable

_SPLITS = ("test", "held-out", "train", "all")
_FORMULA_MARKS = ("=", "+", "-", "@")
_SEARCHED = "a run of this config learns from {} rows, so its result's score on them is optimistic"


@click.command("eval")
@config_argument
@click.option("--split", type=click.Choice(_SPLITS), default="test", show_default=True)
@click.option("--artifact", type=PATH, help="A file or directory in place of the config's.")
@alternative_option
@click.option(
    "--run-dir",
    type=PATH,
    metavar="DIR",
    help="The run with that alternative. [default: runs/CONFIG]",
)
@result_option
@click.option(
    "--from",
    "reuse",
    type=PATH,
    metavar="RUN",
    help="Divide the rows as this run did. [default: the run of the artifact, if it has one]",
)
@click.option("--fail-under", type=click.FloatRange(0, 1), help="Exit with 1 below this score.")
@click.option("--output", type=PATH, metavar="FILE.csv", help="A new file for each row's answer.")
@json_option
def eval_(
    config: Path,
    split: str,
    artifact: Path | None,
    alternative: str | None,
    run_dir: Path | None,
    number: int | None,
    reuse: Path | None,
    fail_under: float | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Score the artifact as it stands, with a 95% interval."""
    if output and (output.exists() or not output.parent.is_dir()):
        raise ConfigError(f"--output must be a new file in a folder that exists, unlike {output}")
    if alternative is None and (run_dir or number is not None):
        raise ConfigError("--run-dir and --result say where to find an --alternative; name one")
    if alternative is not None and artifact:
        raise ConfigError("--artifact and --alternative both say what to score; keep one")
    loaded = load_config(config)
    instead, other = artifact and artifact.absolute(), None
    if alternative is None:
        chosen = _result_at(instead)
        run_dir = instead.parent if instead and chosen else None
    else:
        run_dir = run_dir or loaded.run_dir
        chosen = choose_result(open_run(run_dir), run_dir, number)
        other = choose_alternative(chosen.result, run_dir, alternative)
    if note := chosen.note if chosen else None:
        say(f"note: {note}", "yellow", stderr=True)
    with (
        watching(None, "scoring") as on_progress,
        opened(loaded, None, instead, reuse or run_dir) as job,
    ):
        tasks, options = _tasks(job.splits, split), job.eval_options()
        if other:
            options["initial_state"] = _state_of(other, options["strategy"])
        searched = split != "test"
        if split == "held-out":
            searched = chosen.result.pooled if chosen else job.pools()
        job.load_model()
        done = evaluate(tasks, job.actors.scorer, **options, on_progress=on_progress)
    if output:
        _export(done, output)
    problems = {cause: problem.count for cause, problem in done.problems.items()}
    data = {"score": done.score, "interval": done.interval, "n": len(done.rollouts)}
    extras = {"unmeasured": done.unmeasured, "problems": problems, "usage": usage_data(done.usage)}
    total = sum(done.usage.values(), Usage())
    extras |= {**estimate_data(total), "note": note, "searched": searched}
    extras |= {"metrics": metrics_data(done.metrics)}
    if not as_json:
        interval = "95% interval {:.3f} to {:.3f}".format(*done.interval)
        rows = [("Score", f"{done.score:.3f} ({interval}) on {data['n']:,} {split} rows")]
        rows += [("Metric", f"{name} {estimate(mean)}") for name, mean in done.metrics.items()]
        which = "some of these" if split == "all" else "these"
        rows += [("Note", _SEARCHED.format(which))] if searched else []
        rows += [("Unmeasured", f"{done.unmeasured:,} rows")] if done.unmeasured else []
        rows += [("Problems", tally(problems))] if problems else []
        facts([*rows, ("Spent", bill(total)), *estimate_rows(total)])
    # A row that could not be scored must not help a check to pass.
    floor = done.score * len(done.rollouts) / len(tasks) if done.unmeasured else done.score
    if fail_under is not None and floor < fail_under:
        counted = ", with unmeasured rows as 0," * bool(done.unmeasured)
        message = f"the score of {floor:.3f}{counted} is under {fail_under:g}"
        raise Failure(message, FAILED, data | extras)
    if as_json:
        print_json(data | extras)


def _result_at(artifact: Path | None) -> Chosen | None:
    """The result of which an artifact is the run's copy, if it is one."""
    if artifact and artifact.stem == "result":
        with suppress(LedgerError):  # A file of that name need not lie in a run directory.
            stored = open_run(artifact.parent)
            return choose_result(stored, artifact.parent, len(stored.results) or None)
    return None


def _state_of(other: Alternative, strategy: Any) -> dict[str, str]:
    """Under another strategy than the run's, the same state would be another text."""
    with suppress(LookupError, ValueError):  # The keys may mean nothing to this one.
        if resolve("strategy", strategy or "append-rules").render(other.state) == other.rendered:
            return other.state
    raise ConfigError("the config's strategy is not that of the run, so it cannot read this text")


def _tasks(splits: Splits, name: str) -> list[Task]:
    named = {"train": splits.train, "held-out": splits.held_out, "test": splits.test}
    if not (tasks := named.get(name, [*splits.train, *splits.held_out, *splits.test])):
        raise ConfigError("the config sets no test rows aside; choose others with --split")
    return tasks


def _export(done: Evaluation, path: Path) -> None:
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(EVAL_COLUMNS)
        for row in done.rollouts:
            texts = (row.task.id, row.task.prompt, row.task.expected, row.output)
            writer.writerow([*map(_cell, texts), row.reward, _cell(row.feedback)])


def _cell(value: object) -> str:
    """Text that a spreadsheet will not take for a formula."""
    text = printable("" if value is None else value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_MARKS) else text
