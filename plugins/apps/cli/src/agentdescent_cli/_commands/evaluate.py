"""`agentdescent eval`."""

from __future__ import annotations

import csv
from contextlib import suppress
from pathlib import Path

import click

from agentdescent import ConfigError, Evaluation, LedgerError, Task, Usage, evaluate, open_run
from agentdescent_cli._commands.common import FAILED, PATH, Failure, config_argument, json_option
from agentdescent_cli._config.data import Splits
from agentdescent_cli._config.job import opened
from agentdescent_cli._config.schema import load_config
from agentdescent_cli._left_out import EVAL_COLUMNS
from agentdescent_cli._results import choose_result
from agentdescent_cli._terminal.outcome import estimate_data, estimate_rows, usage_data
from agentdescent_cli._terminal.progress import watching
from agentdescent_cli._terminal.text import bill, facts, print_json, say, tally
from agentdescent_report import printable

_SPLITS = ("test", "held-out", "train", "all")
_FORMULA_MARKS = ("=", "+", "-", "@")


@click.command("eval")
@config_argument
@click.option("--split", type=click.Choice(_SPLITS), default="test", show_default=True)
@click.option("--artifact", type=PATH, help="A file or directory in place of the config's.")
@click.option("--fail-under", type=click.FloatRange(0, 1), help="Exit with 1 below this score.")
@click.option("--output", type=PATH, metavar="FILE.csv", help="A new file for each row's answer.")
@json_option
def eval_(
    config: Path,
    split: str,
    artifact: Path | None,
    fail_under: float | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Score the artifact as it stands, with a 95% interval."""
    if output and (output.exists() or not output.parent.is_dir()):
        raise ConfigError(f"--output must be a new file in a folder that exists, unlike {output}")
    loaded = load_config(config)
    instead = artifact and artifact.absolute()
    if note := _note_on(instead):
        say(f"note: {note}", "yellow", stderr=True)
    with watching(None, "scoring") as on_progress, opened(loaded, artifact=instead) as job:
        tasks = _tasks(job.splits, split)
        job.load_model()
        done = evaluate(tasks, job.actors.scorer, **job.eval_options(), on_progress=on_progress)
    if output:
        _export(done, output)
    problems = {cause: problem.count for cause, problem in done.problems.items()}
    data = {"score": done.score, "interval": done.interval, "n": len(done.rollouts)}
    extras = {"unmeasured": done.unmeasured, "problems": problems, "usage": usage_data(done.usage)}
    total = sum(done.usage.values(), Usage())
    extras |= {**estimate_data(total), "note": note}
    if not as_json:
        interval = "95% interval {:.3f} to {:.3f}".format(*done.interval)
        rows = [("Score", f"{done.score:.3f} ({interval}) on {data['n']:,} {split} rows")]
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


def _note_on(artifact: Path | None) -> str | None:
    """What to say of an artifact that is a run's copy of its result."""
    if artifact and artifact.stem == "result":
        with suppress(LedgerError):  # A file of that name need not lie in a run directory.
            stored = open_run(artifact.parent)
            return choose_result(stored, artifact.parent, len(stored.results) or None).note
    return None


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
