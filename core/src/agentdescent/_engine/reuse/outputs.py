"""Copies the stored outputs that still apply, with their scores where those do too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from agentdescent._calls.failures import CRASH
from agentdescent._engine.identity import changed_callables
from agentdescent._engine.measures import stored_share
from agentdescent._engine.reuse.earlier import Earlier
from agentdescent._engine.sources import edited_parts
from agentdescent._store.journal import Journal
from agentdescent._store.records import RolloutRecord, RowRecord


@frozen
class Changes:
    """How the solver and the scorer differ from an earlier run's. An empty text is no change."""

    solver: str
    scorer: str
    solver_is_edited: bool
    """Whether code that it uses has changed, which may or may not change its outputs."""
    reads_annotations: bool
    """Whether the scorer is the user's own code, which may take its answers from any column."""

    @classmethod
    def since(cls, earlier: Earlier, record: Mapping[str, Any]) -> Changes:
        changed = changed_callables(earlier.record, earlier.format, record)
        solver, scorer = (
            edited_parts(earlier.record.get("sources", {}).get(role, {}), record["sources"][role])
            for role in ("solver", "scorer")
        )
        if solver & {"body", "wrapped"}:
            changed.setdefault("solver", "the solver's function changed")
        if earlier.record.get("messages", record["messages"]) != record["messages"]:
            changed.setdefault("solver", "the strategy puts the text to a model in another way")
        if scorer:
            changed.setdefault("scorer", "the scorer's code changed")
        return cls(
            changed.get("solver", ""),
            changed.get("scorer", ""),
            bool(solver),
            bool(record["sources"]["scorer"]),
        )

    def keep_the_score(self, old: RowRecord, new: RowRecord) -> bool:
        annotated = self.reads_annotations and old.annotations != new.annotations
        return not (self.scorer or annotated) and old.label == new.label


@frozen
class Copied:
    rollouts: int = 0
    rescored: int = 0
    lossy: int = 0
    """Those that were left behind, as they need a new score and cannot be given one."""

    def __add__(self, other: Copied) -> Copied:
        return Copied(
            self.rollouts + other.rollouts, self.rescored + other.rescored, self.lossy + other.lossy
        )


def copy_outputs(
    earlier: Earlier, rows: Mapping[str, RowRecord], changes: Changes, journal: Journal, scorer: str
) -> Copied:
    """`rows` gives the row that each earlier one has become. Only the run's tasks are counted."""
    copied, stored = Copied(), earlier.journal
    for record in () if changes.solver else (*stored.answers.values(), *stored.unfinished.values()):
        if not isinstance(record, RolloutRecord) or not (row := rows.get(record.task)):
            continue
        # The cause of a crash may be gone, and it left no output.
        if CRASH in record.problem[1:2] or (record.output is None and not record.problem):
            continue
        same = changes.keep_the_score(earlier.rows[record.task], row)
        stands = record.finished and (same or bool(record.problem) or not record.scorer)
        record = record._replace(task=row.digest, scorer=record.scorer and scorer)
        if record.key in journal.answers or (not stands and record.key in journal.unfinished):
            continue
        if stands or not record.lossy:
            journal.save("rollout", record if stands else _unscored(record))
        if row.digest in journal.tasks:
            copied += Copied(1) if stands else Copied(lossy=1) if record.lossy else Copied(1, 1)
    return copied


def _unscored(record: RolloutRecord) -> RolloutRecord:
    start = RolloutRecord(record.artifact, record.task, record.sample, record.scorer)
    return start._replace(output=record.output, trace=record.trace, metrics=stored_share(record))
