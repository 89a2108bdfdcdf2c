"""Reads a rollout's metrics from its record."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.usage import Usage
from agentdescent._store.evidence import SOLVER_SHARE, scorer_metrics, usage_of
from agentdescent._store.records import RolloutRecord

Row = dict[str, float]

_SPENDING, _SOLVER = ("cost", "tokens", "seconds"), "solver."
NOT_SEPARABLE = {f"{_SOLVER}retried": 1.0}
"""For a solver that went on from replies that an earlier process paid for."""


def solver_share(used: Usage | None, seconds: float) -> Row:
    return {_SOLVER + name: value for name, value in _spending(used, seconds).items()}


def stored_share(record: RolloutRecord) -> Row:
    """The solver's spending in a record, to be kept when its output is given a new score."""
    return {_SOLVER + name: value for name, value in _spent(record).items()} or NOT_SEPARABLE


def rows_of(artifact: Artifact, records: Sequence[RolloutRecord | None]) -> list[Row]:
    """The metrics of an artifact's rollouts. A scorer's own cost, tokens or seconds prevail."""
    given = [scorer_metrics(record) if record else {} for record in records]
    taken, size = {name for row in given for name in row}, float(len(artifact.render()))
    rows = []
    for record, row in zip(records, given, strict=True):
        if record:
            row |= {name: value for name, value in _spent(record).items() if name not in taken}
            if "chars" in row:
                row["scorer.chars"] = row["chars"]
            row["chars"] = size
        rows.append(row)
    return rows


def mean_row(rows: Sequence[Row]) -> Row:
    """Several samples of one task as one unit."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: fmean(row[name] for row in rows if name in row) for name in names}


def _spent(record: RolloutRecord) -> Row:
    metrics = record.metrics or {}
    if not SOLVER_SHARE.isdisjoint(metrics):
        return {name: metrics[_SOLVER + name] for name in _SPENDING if _SOLVER + name in metrics}
    return _spending(usage_of(record.usage) if len(record.usage) > 1 else None, record.seconds)


def _spending(used: Usage | None, seconds: float | None) -> Row:
    """What was not reported is left out, since unknown is not the same as free."""
    values = (used.cost, used.tokens or None, seconds) if used else (None, None, seconds)
    return {name: float(v) for name, v in zip(_SPENDING, values, strict=True) if v is not None}
