"""A run's result, for a person and for a program."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from attrs import asdict

from agentdescent import ConfigError, EvolutionResult, StoredRun, Usage, open_run
from agentdescent_cli._flagged import flagged_rows
from agentdescent_cli._project import find_config
from agentdescent_cli._terminal.metrics import constraint_rows, metrics_data
from agentdescent_cli._terminal.text import (
    ESTIMATED,
    Row,
    bill,
    clip,
    command,
    count,
    facts,
    gain,
    heading,
    near,
    paragraph,
    say,
    score,
    tally,
)
from agentdescent_report import NextStep, advice, next_steps, refusals, verdict

_FLAGS_SHOWN = 3


def steps_of(run_dir: Path, number: int | None = None) -> list[NextStep]:
    """The advice for a run, in commands that name its config where that is now."""
    return next_steps(run_dir, result=number, config=config_of(open_run(run_dir), run_dir))


def config_of(stored: StoredRun, run_dir: Path) -> Path | None:
    if "config" in stored.metadata:
        with suppress(ConfigError):  # the path that the run stored is then the best guess
            return find_config(stored, run_dir)
    return None


def advice_data(result: EvolutionResult, steps: Sequence[NextStep]) -> dict[str, Any]:
    """Programs take an `advice` that is not null to mean that no edit was kept."""
    first = advice(result) and steps[0].text
    return {"advice": first, "next_steps": [asdict(step) for step in steps]}


def as_data(result: EvolutionResult, run_dir: Path) -> dict[str, Any]:
    return {
        "verdict": verdict(result),
        "rendered": result.rendered,
        "seed_reward": result.seed_reward,
        "final_reward": result.final_reward,
        "pooled": result.pooled,
        "scored_on": result.scored_on,
        "test": result.test and asdict(result.test) | {"gain": result.test.gain},
        "metrics": metrics_data(result.metrics),
        "constraints": [asdict(check) for check in result.constraints],
        "calls": result.calls,
        "cost": result.total.cost,
        **estimate_data(result.total),
        "usage": usage_data(result.usage),
        "reused": result.reused and asdict(result.reused),
        "seconds": result.seconds,
        "outcomes": result.outcomes(),
        "refusals": refusals(result),
        "flagged": flagged_rows(result, run_dir),
        "alternatives": {
            name: {"reason": other.reason, "rendered": other.rendered}
            for name, other in result.alternatives.items()
        },
        "stop_reason": result.stop_reason,
        "error": result.error,
        "warnings": result.warnings,
        "policies": result.policies,
    }


def usage_data(usage: dict[str, Usage]) -> dict[str, Any]:
    return {role: asdict(used) for role, used in usage.items()}


def estimate_data(total: Usage) -> dict[str, Any]:
    return {"estimated": total.estimated, "estimate_note": ESTIMATED if total.estimated else None}


def estimate_rows(total: Usage) -> list[Row]:
    return [("Note", ESTIMATED)] if total.estimated else []


def alternative_rows(result: EvolutionResult, run_dir: Path, *options: object) -> list[Row]:
    """Each alternative, and the command that shows it. `options` pick this result of the run."""
    rows = []
    for name, other in result.alternatives.items():
        rows += [("Alternative", f"{name} ({clip(other.reason, 300)})")]
        rows += [("", command("show", run_dir, *options, "--alternative", name))]
    return rows


def flag_rows(result: EvolutionResult, run_dir: Path) -> list[Row]:
    """How many rows were flagged, and the first few."""
    if not (flagged := flagged_rows(result, run_dir)):
        return []
    rest = "; `show` lists them" * (len(flagged) > _FLAGS_SHOWN)
    rows = [("Flagged", f"{count(len(flagged), 'row')} whose label the reflector doubts{rest}")]
    for row in flagged[:_FLAGS_SHOWN]:
        quoted = f"{row['id']}, {clip(row['input'], 60)!r}, labelled {clip(row['label'], 40)}"
        rows += [("", f"{row['id'] if row['input'] is None else quoted}: {clip(row['reason'])}")]
    return rows


def print_outcome(result: EvolutionResult, more: list[Row], steps: Sequence[NextStep] = ()) -> None:
    paragraph(verdict(result), "bold")
    say()
    facts([*_rows(result), *more, *(("Warning", warning) for warning in result.warnings)])
    if steps:
        heading("What to do next")
    for number, step in enumerate(steps, 1):
        paragraph(f"{number}. {step.text}" if len(steps) > 1 else step.text)
        for line in step.commands:
            say(f"   {line}", "cyan")


def _rows(result: EvolutionResult) -> list[Row]:
    rows = []
    if test := result.test:
        each = f", each run {test.samples} times" * (test.samples > 1)
        rows += [("Test", f"{score(test.seed)} -> {score(test.final)} on {test.n:,} rows{each}")]
        rows += [("Gain", gain(test.gain, test.interval))]
        if test.looks > 1:
            scored = f"{test.looks:,} results have been scored on these test rows"
            rows += [("Looks", f"{scored}, so the gain is a little optimistic")]
    if result.seed_reward is not None:
        scores = f"{score(result.seed_reward)} -> {score(result.final_reward)}"
        if result.pooled:
            where = f"on {count(result.scored_on or 0, 'row')} that it learnt from"
            rows += [("Search", f"{scores} {where} (optimistic)")]
        else:
            rows += [("Held-out", f"{scores} (optimistic: the search chose by it)")]
    rows += constraint_rows(result.constraints)
    if refused := refusals(result):
        rows += [("Refused", tally(refused))]
    rows += [("Spent", f"{bill(result.total)}, in {timedelta(seconds=round(result.seconds))}")]
    if len(result.usage) > 1:
        rows += [(f"  {role}", bill(used)) for role, used in result.usage.items()]
    if reused := result.reused:
        taken = f"{count(reused.rollouts, 'answer')} and {count(reused.proposals, 'proposal')}"
        rescored = f"; {reused.rescored:,} needed a new score" * bool(reused.rescored)
        rows += [("Reused", f"{taken} from {near(Path(reused.run))}{rescored}")]
    return [*rows, *estimate_rows(result.total), ("Stopped", result.stop_reason)]
