"""`agentdescent plan`."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any

import click
from attrs import asdict

import agentdescent
from agentdescent import Plan, Task, paired_interval
from agentdescent_cli._commands.common import config_argument, json_option
from agentdescent_cli._config.job import opened, run_directory
from agentdescent_cli._config.schema import BUDGETS, load_config
from agentdescent_cli._cost import ceiling
from agentdescent_cli._parts.places import Place
from agentdescent_cli._terminal.text import Row, clip, command, count, facts, near, print_json
from agentdescent_data import fold

_CHURN = 0.05
"""The share of answers that an edit is assumed to break, and as many to fix, by chance."""
_CONFLICTS_SHOWN = 5


@click.command()
@config_argument
@json_option
def plan(config: Path, as_json: bool) -> None:
    """Check a config, and say what its run would do and could cost. It makes no call."""
    loaded = load_config(config)
    with opened(loaded, run_directory(loaded)) as job:
        planned = agentdescent.plan(job.splits.train, job.actors.scorer, **job.search_options())
    copies = _copies([*job.splits.train, *job.splits.held_out, *job.splits.test])
    places = job.source.places if job.source else {}
    data: dict[str, Any] = {
        "splits": {name: len(getattr(planned, name)) for name in ("train", "held_out", "test")},
        "pooled": planned.pooled,
        "removed": planned.removed,
        "duplicates": sum(len(tasks) - 1 for tasks in copies),
        "conflicts": [
            {"input": tasks[0].prompt, "answers": answers}
            for tasks in copies
            if len(answers := sorted({str(task.expected).strip() for task in tasks})) > 1
        ],
        "policies": planned.policies,
        "budgets": {name: loaded.run[name] for name in BUDGETS if name in loaded.run},
        "least_calls": planned.least_calls,
        "cost": ceiling(job, planned),
        "smallest_gain": _smallest_gain(len(planned.test)),
        "left_out": job.seed.left_out,
        "warnings": [*job.seed.warnings, *_unwritable(places), *planned.warnings],
    }
    if places:
        data["parts"] = {name: asdict(place) for name, place in places.items()}
    if as_json:
        print_json(data)
    else:
        facts([*_rows(planned, data), ("Next", command("run", config))])


def _unwritable(places: dict[str, Place]) -> list[str]:
    names = [name for name, place in places.items() if place.file is None]
    return [f"part {name} has no file, so `apply` cannot write an edit to it" for name in names]


def _where(file: str | None, pointer: str | None, text: str | None) -> str:
    if file is None:
        return "in the config"
    within = f"{clip(text, 40)!r} in " if text else f"{pointer} in " if pointer else ""
    return within + near(Path(file))


def _copies(tasks: list[Task]) -> list[list[Task]]:
    """The groups of tasks whose inputs differ only in letter case or spacing."""
    groups: dict[tuple[str, str], list[Task]] = defaultdict(list)
    for task in tasks:
        groups[fold(task.prompt), task.context_key].append(task)
    return [group for group in groups.values() if len(group) > 1]


def _smallest_gain(rows: int) -> float | None:
    """The least gain whose 95% interval would lie above zero on this many test rows."""
    churned = round(_CHURN * rows)
    for fixed in range(1, rows - 2 * churned + 1):
        changes = [1] * (fixed + churned) + [-1] * churned + [0] * (rows - fixed - 2 * churned)
        if paired_interval([0] * rows, changes)[0] > 0:
            return fixed / rows
    return None


def _rows(planned: Plan, data: dict[str, Any]) -> list[Row]:
    splits = "{train:,} train, {held_out:,} held out, {test:,} test".format(**data["splits"])
    if planned.pooled:
        searched = len(planned.train) + len(planned.held_out)
        splits = f"{searched:,} pooled for the search, {len(planned.test):,} test"
    conflicts, gain = data["conflicts"], data["smallest_gain"]
    budgets = ", ".join(f"{name} = {value:,}" for name, value in data["budgets"].items())
    return [
        ("Rows", splits),
        ("Duplicates", f"{data['duplicates']:,}"),
        ("Conflicts", f"{count(len(conflicts), 'input')} with more than one answer"),
        *(
            ("", f"{clip(conflict['input'], 60)!r}: {clip(' | '.join(conflict['answers']))}")
            for conflict in conflicts[:_CONFLICTS_SHOWN]
        ),
        *(("Part", f"{name}: {_where(**at)}") for name, at in data.get("parts", {}).items()),
        *(("Left out", f"{name} ({what})") for name, what in data["left_out"].items()),
        *((seat.capitalize(), _policy(tree)) for seat, tree in planned.policies.items()),
        ("Budget", f"{budgets or 'none'} (the least that works is {planned.least_calls:,} calls)"),
        ("Cost", data["cost"]["text"]),
        (
            "Smallest gain",
            f"{gain:+.3f} can be shown, if {2 * _CHURN:.0%} of answers also change by chance"
            if gain
            else "none can be shown on so few test rows",
        ),
        *(("Warning", warning) for warning in data["warnings"]),
    ]


def _policy(tree: dict[str, Any]) -> str:
    options = ", ".join(f"{key} = {clip(value, 40)}" for key, value in tree["options"].items())
    own = tree["name"] + (f" ({options})" if options else "")
    return f"{own}, around {_policy(tree['inner'])}" if "inner" in tree else own
