"""Metrics and constraints, for a person and for a program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import asdict

from agentdescent import ConstraintCheck, Estimate, EvolutionResult
from agentdescent.metrics import BUILT_IN
from agentdescent_cli._terminal.text import Row, heading, table
from agentdescent_report import quantity


def metrics_data(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {name: asdict(value) for name, value in metrics.items()}


def estimate(value: Estimate, signed: bool = False) -> str:
    """A mean, and its interval unless it is exact or has none."""
    mean = quantity(value.mean, signed)
    if not value.interval or value.interval[0] == value.interval[1]:
        return mean
    return "{} ({} to {})".format(mean, *(quantity(end, signed) for end in value.interval))


def constraint_rows(checks: Sequence[ConstraintCheck]) -> list[Row]:
    """A broken one is among the result's warnings, with its figures."""
    words = {True: "held on the test", False: "BROKEN on the test", None: "not measured on a test"}
    return [("Constraint", f"{constraint_name(check)}: {words[check.held]}") for check in checks]


def constraint_name(check: ConstraintCheck) -> str:
    bound = check.bound if isinstance(check.bound, str) else f"{check.bound:g}"
    return f"{check.metric} {check.side} {bound}"


def has_metrics_of_its_own(result: EvolutionResult) -> bool:
    return bool(result.constraints or result.metrics.keys() - {*BUILT_IN})


def print_metrics(result: EvolutionResult) -> None:
    if not result.metrics:
        return
    where = "the test rows" if result.test else "rows that the search chose by"
    heading(f"Metrics on {where} (means, with 95% intervals)")
    rows = (
        (name, estimate(each.seed), estimate(each.final), estimate(each.change, True), each.seed.n)
        for name, each in result.metrics.items()
    )
    table(["Metric", "Seed", "Result", "Change", "Rows"], rows)
