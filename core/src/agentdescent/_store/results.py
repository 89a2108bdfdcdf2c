"""Stores and loads a run's results: one for each time it finished, and the best so far."""

from __future__ import annotations

from typing import Any

from attrs import evolve, frozen

from agentdescent._contracts.results import EvolutionResult
from agentdescent._store import format1
from agentdescent._store.codec import structure, unstructure
from agentdescent._store.database import Database
from agentdescent._store.history import History, load_best, result_fields
from agentdescent._store.journal import Journal


@frozen
class Finished:
    """A result, and the limits under which the run came to it."""

    result: EvolutionResult
    limits: dict[str, Any]


def load_journal(database: Database) -> Journal:
    """The journal of a run in any format, for reading."""
    return Journal(
        database, format1.journal_entries(database, {}) if database.format == 1 else None
    )


def save_finished(database: Database, result: EvolutionResult) -> None:
    with database.transaction():
        history, limits = list(database.read("records")), database.get("run")["limits"]
        entry = {"limits": limits, "result": _without_history(result), "history": history}
        database.append("results", [entry])
        database.put("result", None)
        database.put("stage", "finished")


def load_finished(database: Database) -> list[Finished]:
    """Oldest first."""
    old = database.format == 1
    entries = format1.finished_results(database) if old else database.read("results")
    return [Finished(_with_history(e["result"], e["history"]), e["limits"]) for e in entries]


def save_unfinished(database: Database, result: EvolutionResult, stage: str) -> None:
    """`stage` is what a resumed run goes on with: `search` or `test`."""
    with database.transaction():
        database.put("result", _without_history(result))
        database.put("stage", stage)


def load_unfinished(database: Database) -> EvolutionResult | None:
    """What the last process left when it stopped, unless it was killed in its search."""
    stored = database.get("result")
    return stored and _with_history(stored, database.read("records"))


def best_so_far(database: Database, stop_reason: str) -> EvolutionResult:
    run, journal = database.get("run"), load_journal(database)
    seed = {"state": run["seed_state"], "rendered": run["seed_rendered"]}
    unscored = {"seed_reward": None, "final_reward": None, "pooled": run.get("split") == "pooled"}
    best = seed | (load_best(database) or unscored)
    stored = {name: run[name] for name in ("seed_state", "seed_rendered", "policies")}
    stored["reused"] = database.get("reuse", {}).get("reused")
    result = _with_history(best | stored | {"stop_reason": stop_reason}, database.read("records"))
    return evolve(result, usage=journal.bill.usage(), seconds=journal.seconds)


def _without_history(result: EvolutionResult) -> Any:
    return unstructure(evolve(result, history=[], decisions=[], ledger_log=[]))


def _with_history(data: dict[str, Any], entries: Any) -> EvolutionResult:
    result: EvolutionResult = structure(EvolutionResult, data)
    return evolve(result, **result_fields(map(History.record_of, entries)))
