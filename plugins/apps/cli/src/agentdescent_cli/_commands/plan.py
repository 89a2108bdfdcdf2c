"""`agentdescent plan`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from attrs import asdict

import agentdescent
from agentdescent import ConfigError, Plan, Usage
from agentdescent_cli._commands.common import (
    FAILED,
    PATH,
    Failure,
    config_argument,
    from_option,
    json_option,
)
from agentdescent_cli._config.job import Job, opened, run_directory
from agentdescent_cli._config.schema import BUDGETS, load_config
from agentdescent_cli._planning.cost import cost_of, too_small
from agentdescent_cli._planning.gain import smallest_gain
from agentdescent_cli._planning.request import Requests
from agentdescent_cli._planning.rows import repeats
from agentdescent_cli._planning.suspicions import suspicions
from agentdescent_cli._planning.trial import Trial, try_rows
from agentdescent_cli._planning.unreported import check_reporting
from agentdescent_cli._stored import stored_run
from agentdescent_cli._terminal.outcome import usage_data
from agentdescent_cli._terminal.plan import print_plan
from agentdescent_cli._terminal.progress import watching
from agentdescent_cli._terminal.text import bill, command, print_json


@click.command()
@config_argument
@click.option(
    "--try",
    "rows",
    type=click.IntRange(1),
    metavar="N",
    help="Pay for N training rows, to check the scorer and narrow the cost. With prices and 5 "
    "rows or more, pay for one edit of the reflector's too.",
)
@click.option(
    "--run-dir", type=PATH, metavar="DIR", help="Where the run would be. [default: runs/CONFIG]"
)
@from_option
@click.option(
    "--verbose", "-v", is_flag=True, help="Show every policy's options, and long texts whole."
)
@json_option
def plan(
    config: Path,
    rows: int | None,
    run_dir: Path | None,
    reuse: Path | None,
    verbose: bool,
    as_json: bool,
) -> None:
    """Check a config, and say what its run would send, cost and be able to show.

    It refuses what `run` would refuse. It makes no call unless you give --try.
    """
    loaded = load_config(config)
    folder = run_directory(loaded, run_dir, reuse)
    with watching(None, "trying") as on_progress, opened(loaded, folder, reuse=reuse) as job:
        options = job.search_options()
        planned = agentdescent.plan(job.splits.train, job.actors.scorer, **options, run_dir=folder)
        if rows and rows > len(planned.train):
            raise ConfigError(f"--try {rows} is more than the {len(planned.train)} training rows")
        doubts = [] if rows else check_reporting(job)
        trial = try_rows(job, planned, rows, on_progress) if rows else None
        data = _as_data(job, planned, trial)
    data["warnings"] += doubts
    flags = [*["--from", reuse] * bool(reuse), *["--run-dir", run_dir] * bool(run_dir)]
    if not as_json:
        print_plan(data, command("run", config, *flags), verbose)
    if trial and trial.reflection and trial.reflection.ends_a_run:
        raise Failure(f"the reflector's call failed: {trial.reflection.error}", FAILED, data)
    if as_json:
        print_json(data)


def _as_data(job: Job, planned: Plan, trial: Trial | None) -> dict[str, Any]:
    limits, requests = job.config.run, Requests(job)
    places = job.source.places if job.source else {}
    unwritable = [name for name, place in places.items() if place.file is None]
    data: dict[str, Any] = {
        "splits": {name: len(getattr(planned, name)) for name in ("train", "held_out", "test")},
        "pooled": planned.pooled,
        "removed": planned.removed,
        **repeats(job.splits, planned),
        "policies": planned.policies,
        "budgets": {name: limits[name] for name in BUDGETS if name in limits},
        "least_calls": planned.least_calls,
        "cost": cost_of(job, planned, requests, trial),
        "smallest_gain": smallest_gain(len(planned.test)),
        "left_out": job.seed.left_out,
        "first_request": requests.first(planned.train[0]),
        "stored": _stored(job.run_dir),
        "reused": planned.reused and asdict(planned.reused),
        "tried": trial and _tried(trial),
        "warnings": [
            *job.seed.warnings,
            *(
                f"part {name} has no file, so `apply` cannot write an edit to it"
                for name in unwritable
            ),
            *planned.warnings,
            *too_small(job, planned, requests),
            *(suspicions(trial, job.config) if trial else ()),
        ],
    }
    if places:
        data["parts"] = {name: asdict(place) for name, place in places.items()}
    return data


def _stored(run_dir: Path | None) -> dict[str, Any] | None:
    """The run that `run` would go on with."""
    if (stored := stored_run(run_dir)) and stored.result.calls:
        spent = sum(stored.result.usage.values(), Usage())
        return {"status": stored.status, "calls": spent.calls, "cost": spent.cost}
    return None


def _tried(trial: Trial) -> dict[str, Any]:
    done, reflection = trial.evaluation, trial.reflection
    return {
        "rows": [
            {
                "id": rollout.task.id,
                "input": rollout.task.prompt,
                "expected": rollout.task.expected,
                "output": rollout.output,
                "score": rollout.reward,
                "feedback": rollout.feedback,
            }
            for rollout in done.rollouts
        ],
        "score": done.score,
        "unmeasured": done.unmeasured,
        "edit": reflection.reply or None if reflection and not reflection.made_up else None,
        "calls": trial.spent.calls,
        "cost": trial.spent.cost,
        "usage": usage_data(done.usage | ({"reflector": reflection.usage} if reflection else {})),
        "text": bill(trial.spent),
    }
