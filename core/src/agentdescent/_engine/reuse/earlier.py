"""Reads the run that is to be reused, which is never changed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import frozen

from agentdescent._contracts.encoding import digest
from agentdescent._contracts.errors import LedgerError
from agentdescent._contracts.results import EvolutionResult
from agentdescent._contracts.tasks import Task
from agentdescent._engine.reuse.format1 import former_tasks, splits_of
from agentdescent._engine.reuse.rows import RowMaker, Side, sides
from agentdescent._store.database import reading
from agentdescent._store.evidence import task_of
from agentdescent._store.format1 import journal_entries
from agentdescent._store.journal import Journal
from agentdescent._store.records import RowRecord
from agentdescent._store.results import load_finished

COMPARISONS = "comparisons"
"""The folder in a run directory that holds each test on new rows, as a run of its own."""


@frozen
class Earlier:
    """`rows` has those of the runs that it reused too. `best` has a `state` and its `rendered`."""

    folder: Path
    format: int
    record: dict[str, Any]
    journal: Journal
    results: list[EvolutionResult]
    best: dict[str, Any]
    rows: dict[str, RowRecord]
    lost: bool
    """Whether it learnt from rows of which only a digest is left."""
    former: dict[str, Task]
    """For format 1, the tasks that were found again, by digest."""
    entries: list[Any]
    """For format 1, its journal as the present format has it."""

    @property
    def seed(self) -> str:
        return digest(self.record["seed_rendered"])

    def sides(self, tasks: Sequence[Task]) -> list[Side]:
        return sides(self.rows.values(), [*map(RowMaker(), tasks)], self.lost)


def read_earlier(folder: Path, tasks: Sequence[Task]) -> Earlier:
    """Format 1 stored no tasks, so its rows are looked for among these."""
    with reading(folder) as database:
        record, is_old = database.get("run"), database.format == 1
        entries = list(journal_entries(database, {})) if is_old else []
        journal = Journal(database, entries if is_old else None)
        results = [finished.result for finished in load_finished(database)]
        best, stage = database.get("best", {}), database.get("stage")
        lost = database.get("reuse", {}).get("lost", False)
    make, former = RowMaker(), {}
    if is_old:
        splits = splits_of(entries, record, stage != "search")
        tested = [case.seed.task for result in results for case in result.test_cases]
        former = former_tasks(splits, [*tested, *tasks], sum(record["sizes"].values()))
        rows = {name: make(task, name, splits[name]) for name, task in former.items()}
        lost = any(split != "test" for name, split in splits.items() if name not in former)
    else:
        stored = (t for t in journal.tasks.values() if t.split and t.digest not in journal.rows)
        rows = journal.rows | {t.digest: make(task_of(t), t.digest, t.split) for t in stored}
    looks = len({result.rendered for result in results if result.test})
    for name, row in rows.items():
        if row.split == "test" and (is_old or name in journal.tasks):
            rows[name] = row._replace(looks=row.looks + looks)
    journal.adopt_recovered()
    given = (results, best, rows, lost, former, entries)
    return Earlier(folder, database.format, record, journal, *given)


def read_comparisons(run: Path) -> list[Earlier]:
    comparisons = []
    for folder in sorted(run.glob(f"{COMPARISONS}/*/")):
        with suppress(LedgerError):  # It was killed before it stored anything.
            comparisons.append(read_earlier(folder, ()))
    return comparisons


def stored_splits(run_dir: str | os.PathLike[str], tasks: Iterable[Task]) -> list[str | None]:
    """For each task, the split that a stored run, or one that it reused, has settled for it.

    That is `train`, `held_out` or `test` for a task of the run, whatever its id and label are now,
    for a copy of one, and for a task of the same group. It is `None` for a new task, and `unknown`
    for one that may be a training task that has been edited, and so should not be tested on.
    """
    listed = list(tasks)
    return [side.split or None for side in read_earlier(Path(run_dir), listed).sides(listed)]
