"""Stores a run's result, and opens a run directory."""

from __future__ import annotations

import os
from pathlib import Path

from attrs import evolve

from agentdescent._contracts.results import EvolutionResult, StoredRun
from agentdescent._door.account import Account
from agentdescent._store.chronicle import Chronicle
from agentdescent._store.codec import structure, unstructure
from agentdescent._store.database import FORMAT_VERSION, Database, in_use, reading
from agentdescent._store.journal import Journal


def open_run(run_dir: str | os.PathLike[str]) -> StoredRun:
    """Read a run directory, finished or not. It changes nothing and imports no plugin."""
    with reading(Path(run_dir)) as database:
        run, stage = database.get("run"), database.get("stage")
        unfinished = "running" if in_use(Path(run_dir)) else "stopped"
        status = "finished" if stage == "finished" else unfinished
        return StoredRun(
            status,
            load_result(database) or result_so_far(database, status),
            run["identity"],
            run["limits"],
            run["sizes"],
            run["metadata"],
            FORMAT_VERSION,
        )


def save_result(database: Database, result: EvolutionResult, stage: str) -> None:
    """`stage` is what a resumed run goes on with: `search`, `test`, or nothing if `finished`."""
    with database.transaction():
        database.put("result", unstructure(evolve(result, history=[], decisions=[], ledger_log=[])))
        database.put("stage", stage)


def load_result(database: Database) -> EvolutionResult | None:
    result: EvolutionResult | None = structure(EvolutionResult, database.get("result"))
    return result and evolve(result, **Chronicle(database).result_fields())


def result_so_far(database: Database, stop_reason: str) -> EvolutionResult:
    run, journal = database.get("run"), Journal(database)
    seed = {"state": run["seed_state"], "rendered": run["seed_rendered"]}
    best = database.get("best", seed | {"seed_reward": None, "final_reward": None})
    stored = {name: run[name] for name in ("seed_state", "seed_rendered", "policies")}
    result: EvolutionResult = structure(
        EvolutionResult, best | stored | {"stop_reason": stop_reason}
    )
    usage = Account(journal, {}).usage()
    return evolve(
        result, usage=usage, seconds=journal.seconds, **Chronicle(database).result_fields()
    )
