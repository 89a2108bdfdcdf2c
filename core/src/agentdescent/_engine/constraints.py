"""Bounds on the mean of a metric: how they are written, and what breaks one."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from attrs import frozen

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import Violation
from agentdescent._contracts.errors import ConfigError, nearest_choice
from agentdescent._contracts.results import ConstraintCheck
from agentdescent._engine.measures import Row
from agentdescent.stats import t_interval

SEED = "seed"
_SIDES = ("min", "max")
_EXAMPLE = "such as {'min': 'seed'} or {'max': 0.002}"
_ROUNDING = 1e-9
_DRIFT, _LEAST_DRIFT = 0.2, 0.02
"""The seed was timed at another moment, so `seconds` may pass it by this share, or this many."""
_LOPSIDED, _MOST_REPEATED = 3, 3


@frozen
class Constraint:
    """`before` and `after` are the seed's rows and another artifact's, on the same tasks."""

    metric: str
    side: str
    bound: float | str

    def __str__(self) -> str:
        bound = self.bound if isinstance(self.bound, str) else f"{self.bound:g}"
        return f"{self.metric} {self.side} {bound}"

    def violation(
        self, before: Sequence[Row], after: Sequence[Row], exact: bool = False
    ) -> Violation | None:
        """`exact` says that the metric has no noise, so that any change for the worse counts."""
        old, new = self._values(before), self._values(after)
        if pairs := self._pairs(before, after) if self.bound == SEED else None:
            old, new = [a for a, _ in pairs.values()], [b for _, b in pairs.values()]
        seed = fmean(old) if old else None
        limit = seed if isinstance(self.bound, str) else self.bound
        # Otherwise an artifact could meet any constraint by failing to answer.
        if limit is None or pairs == {} or not new or 2 * len(new) < len(self._values(before)):
            reason = f"{self} cannot be checked, as only {len(new)} of {len(after)} rollouts gave"
            return Violation(self.metric, f"{reason} {self.metric}", None, seed, limit)
        value = fmean(new)
        if self._worsening(limit, value) <= 0:
            return None
        if pairs and not exact and not self._is_beyond_noise(old, new):
            return None
        against = f", against the seed's {limit:.4g}" if pairs else ""
        reason = f"{self} is broken: {self.metric} is {value:.4g}{against}"
        return Violation(self.metric, reason, value, seed, limit)

    def in_doubt(self, before: Sequence[Row], after: Sequence[Row]) -> list[int]:
        """The rows to run again, if too few are worse to tell from noise, and hardly any better."""
        if self.bound != SEED or self.metric == "seconds":
            return []
        changes = {i: self._worsening(*pair) for i, pair in self._pairs(before, after).items()}
        worse = sorted((i for i in changes if changes[i] > 0), key=lambda i: -changes[i])
        better = sum(change < 0 for change in changes.values())
        lopsided = len(worse) >= _LOPSIDED * better and sum(changes.values()) > 0
        return worse[:_MOST_REPEATED] if lopsided else []

    def broken_by_seed(self, rows: Sequence[Row]) -> str | None:
        """What to tell the user if the seed, whose rows these are, breaks it already."""
        if not (violation := self.violation(rows, rows)):
            return None
        return (
            f"the seed already breaks the constraint {self}: its {self.metric} is "
            f"{violation.value:.4g}. Loosen the bound, or make it 'seed'"
        )

    def check(self, before: Sequence[Row], after: Sequence[Row]) -> ConstraintCheck:
        """Whether it held on the test, whose rows these are."""
        held, detail = None, f"{self} was not measured on a test"
        if self._values(after) or self._values(before):
            violation = self.violation(before, after)
            held, detail = not violation, violation.reason if violation else f"{self} held"
        return ConstraintCheck(self.metric, self.side, self.bound, held, detail)

    def _values(self, rows: Sequence[Row]) -> list[float]:
        return [row[self.metric] for row in rows if self.metric in row]

    def _pairs(self, before: Sequence[Row], after: Sequence[Row]) -> dict[int, tuple[float, float]]:
        name, rows = self.metric, enumerate(zip(before, after, strict=True))
        return {index: (a[name], b[name]) for index, (a, b) in rows if name in a and name in b}

    def _worsening(self, old: float, new: float) -> float:
        if math.isclose(old, new, rel_tol=_ROUNDING):
            return 0.0
        return new - old if self.side == "max" else old - new

    def _is_beyond_noise(self, old: Sequence[float], new: Sequence[float]) -> bool:
        if self.metric == "chars":
            return True
        interval = t_interval([*map(self._worsening, old, new)])
        drift = max(_DRIFT * fmean(old), _LEAST_DRIFT) if self.metric == "seconds" else 0.0
        return interval is not None and interval[0] > drift


def size_row(artifact: Artifact) -> Row:
    return {"chars": float(len(artifact.render()))}


def unreported(metric: str) -> str:
    model = "a model with prices" if metric == "cost" else "a model client"
    return (
        f"the constraint on {metric!r} cannot be checked, as the solver reports no {metric}: "
        f"use {model}, or call report_usage() in your function"
    )


def parse_constraints(given: Mapping[Any, Any] | None) -> list[Constraint]:
    """In the order of their names, so that the order in which they were written changes nothing."""
    found = [each for metric, bounds in (given or {}).items() for each in _parse(metric, bounds)]
    return sorted(found, key=lambda constraint: constraint.metric)


def _parse(metric: Any, bounds: Any) -> Iterator[Constraint]:
    if not isinstance(metric, str) or not metric:
        raise ConfigError(f"a constraint is named for its metric, unlike {metric!r}")
    where = f"the constraint on {metric!r}"
    if not isinstance(bounds, Mapping) or not bounds:
        raise ConfigError(f"{where} must give a min or a max, {_EXAMPLE}, not {bounds!r}")
    for side, bound in bounds.items():
        if side not in _SIDES:
            raise ConfigError(f"{where} has no bound {side!r}; {nearest_choice(str(side), _SIDES)}")
        is_number = isinstance(bound, numbers.Real) and not isinstance(bound, bool)
        if not (math.isfinite(bound) if is_number else isinstance(bound, str) and bound == SEED):
            raise ConfigError(f"{where} must have a number or 'seed' as its {side}, not {bound!r}")
    low, high = (bounds.get(side, SEED) for side in _SIDES)
    if SEED not in (low, high) and low > high:
        raise ConfigError(f"{where} cannot be met: its min of {low:g} is above its max of {high:g}")
    for side in _SIDES:
        if side in bounds:
            yield Constraint(metric, side, SEED if bounds[side] == SEED else float(bounds[side]))
