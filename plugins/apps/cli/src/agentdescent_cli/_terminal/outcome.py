"""A run's result, for a person and for a program."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from attrs import asdict

from agentdescent import EvolutionResult, Usage
from agentdescent_cli._terminal.text import (
    ESTIMATED,
    Row,
    bill,
    facts,
    gain,
    paragraph,
    say,
    score,
    tally,
)
from agentdescent_report import advice, refusals, verdict


def as_data(result: EvolutionResult) -> dict[str, Any]:
    return {
        "verdict": verdict(result),
        "rendered": result.rendered,
        "seed_reward": result.seed_reward,
        "final_reward": result.final_reward,
        "test": result.test and asdict(result.test) | {"gain": result.test.gain},
        "calls": result.calls,
        "cost": result.total.cost,
        **estimate_data(result.total),
        "usage": usage_data(result.usage),
        "seconds": result.seconds,
        "outcomes": result.outcomes(),
        "refusals": refusals(result),
        "advice": advice(result),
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


def print_outcome(result: EvolutionResult, more: list[Row], finished: bool = True) -> None:
    paragraph(verdict(result), "bold")
    if finished and (tip := advice(result)):
        paragraph(tip)
    say()
    facts([*_rows(result), *more, *(("Warning", warning) for warning in result.warnings)])


def _rows(result: EvolutionResult) -> list[Row]:
    rows = []
    if test := result.test:
        rows += [("Test", f"{score(test.seed)} -> {score(test.final)} on {test.n:,} rows")]
        rows += [("Gain", gain(test.gain, test.interval))]
    if result.seed_reward is not None:
        scores = f"{score(result.seed_reward)} -> {score(result.final_reward)}"
        rows += [("Held-out", f"{scores} (optimistic: the search chose by it)")]
    if refused := refusals(result):
        rows += [("Refused", tally(refused))]
    rows += [("Spent", f"{bill(result.total)}, in {timedelta(seconds=round(result.seconds))}")]
    if len(result.usage) > 1:
        rows += [(f"  {role}", bill(used)) for role, used in result.usage.items()]
    return [*rows, *estimate_rows(result.total), ("Stopped", result.stop_reason)]
