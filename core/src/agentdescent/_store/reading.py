"""Opens a run directory for reading."""

from __future__ import annotations

import os
from pathlib import Path

from agentdescent._contracts.errors import LedgerError
from agentdescent._contracts.evidence import Evidence
from agentdescent._contracts.results import StoredRun
from agentdescent._store.database import in_use, reading
from agentdescent._store.evidence import evidence_of, task_of
from agentdescent._store.journal import Journal
from agentdescent._store.results import best_so_far, load_finished, load_unfinished


def open_run(run_dir: str | os.PathLike[str]) -> StoredRun:
    """Read a run directory, finished or not. It changes nothing and imports no plugin."""
    with reading(Path(run_dir)) as database:
        run, stage = database.get("run"), database.get("stage")
        unfinished = "running" if in_use(Path(run_dir)) else "stopped"
        status = "finished" if stage == "finished" else unfinished
        results = [finished.result for finished in load_finished(database)]
        if results and status != "running":
            result = results[-1]
        else:
            result = load_unfinished(database) or best_so_far(database, status)
        stopped_by, error = (status == "stopped" and database.get("stop")) or (None, None)
        return StoredRun(
            status,
            result,
            run["identity"],
            run["limits"],
            run["sizes"],
            run["metadata"],
            database.format,
            results,
            stopped_by=stopped_by,
            error=error,
        )


def read_evidence(run_dir: str | os.PathLike[str]) -> Evidence:
    """Every rollout and proposal that a run has paid for, those of its test too."""
    with reading(Path(run_dir)) as database:
        if database.format == 1:
            raise LedgerError(
                f"the run at {run_dir} has format 1, which kept no tasks or artifacts with its "
                "answers; open_run() reads its result, and continuing it fills them in"
            )
        journal = Journal(database)
    journal.adopt_recovered()
    tasks = {digest: task_of(record) for digest, record in journal.tasks.items()}
    return evidence_of(journal, journal.answers.values(), tasks, journal.edits)
