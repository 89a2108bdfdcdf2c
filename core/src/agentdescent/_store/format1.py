"""Reads a run of format 1 as if it were of the present format, and migrates it.

Format 1 stored each answer under a digest, with no record of its task, its artifact or what a
proposer was shown. Migration recovers most of those, and a replay fills in the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from agentdescent._store.database import Database
from agentdescent._store.journal import Journal
from agentdescent._store.records import UNSCORED, ReplyRecord, RolloutRecord

SCORER = "format-1"
_DIGEST = 20

_DEFAULTS: dict[str, Any] = {
    "artifact_id": "artifact",
    "blast_radius": 0.2,
    "seed": 0,
    "asynchronous": False,
    "n_workers": 4,
    "proposal_batch": 4,
    "self_verify": True,
    "solved_threshold": 0.999,
    "cheap_eval_tasks": None,
    "oracle_budget": 200,
    "policies.aggregator.name": "pipeline",
    "policies.staleness.name": "guarded",
    "policies.task_sampler.name": "round-robin",
    "policies.acceptance.name": "default",
    "policies.conflict.name": "default",
    "policies.fusion.name": "default",
    "policies.promotion.name": "default",
    "policies.strategy.name": "append-rules",
    "agg_config.batch_trigger": 2,
    "agg_config.max_wait_rounds": 1,
    "agg_config.base_delta": 0.5,
    "agg_config.alpha_head": 5,
    "agg_config.alpha_tail": 1,
    "agg_config.trust_region_ops": 6,
    "agg_config.trust_region_chars": 32000,
    "agg_config.trust_region_policy": None,
    "agg_config.promote_after_k": 3,
    "agg_config.anneal_half_life": 64,
    "agg_config.accept_samples": 4000,
    "agg_config.cas_attempts": 3,
    "agg_config.cas_backoff": 0.05,
    "agg_config.fusion_tournament": False,
}


def is_default(path: str, value: Any) -> bool:
    """Whether a part of a run's identity was a default. Format 1 did not say what the user set."""
    return path in _DEFAULTS and bool(_DEFAULTS[path] == value)


def migrate(
    database: Database,
    renamed: Mapping[str, str],
    run: dict[str, Any],
    recover: Callable[[Database, Journal, list[Any]], None],
) -> None:
    """Rewrite the file in one transaction, after copying it.

    `renamed` maps the digests that format 1 gave to tasks to their present ones. `recover` adds
    to the journal that some entries made.
    """
    database.back_up(1)
    entries, results = list(journal_entries(database, renamed)), finished_results(database)
    recover(database, journal := Journal(database, entries), entries)
    with database.transaction():
        database.upgrade_schema()
        database.clear("journal")
        database.append("journal", entries)
        journal.flush()
        for result in results:
            database.append("results", [result])
        if results:
            database.put("result", None)
        database.put("run", run)


def finished_results(database: Database) -> list[dict[str, Any]]:
    """The one result that a finished run kept, with its history, as an entry of `results`."""
    if database.get("stage") != "finished":
        return []
    history = list(database.read("records"))
    limits = database.get("run")["limits"]
    return [{"limits": limits, "result": database.get("result"), "history": history}]


def journal_entries(database: Database, renamed: Mapping[str, str]) -> Iterator[Any]:
    steps: list[list[Any]] = []
    old = list(database.read("journal"))
    heard = {entry[1] for entry in old if entry[0] == "heard"}

    def key_of(key: str) -> str:
        task = key[_DIGEST : 2 * _DIGEST]
        return f"{key[:_DIGEST]}{renamed.get(task, task)}{key[2 * _DIGEST :]}"

    for entry in old:
        match entry:
            case ["result", key, answer]:
                yield _answer(key_of(key), answer, replayed=key in heard)
            case ["reply", key, "output", output] if _is_rollout(key):
                yield "rollout", _rollout(key_of(key))._replace(output=output)
            case ["reply", key, request, value]:
                yield "part", [key_of(key), request, value]
            case ["heard", key, paid, clock, failure]:
                steps.append(entry)
                yield "heard", key_of(key), paid, clock, failure, ""
            case ["limits", *_]:
                steps.append(entry)
                yield entry
            case ["forget", keys]:
                del steps[_first_heard(steps, keys) :]
                yield "rewind", len(steps), [*map(key_of, keys)], []
            case ["restart", records]:
                steps.clear()
                yield "restart", records, None
            case _:
                yield entry


def _first_heard(steps: list[list[Any]], keys: Iterable[str]) -> int:
    wanted = set(keys)
    places = (n for n, step in enumerate(steps) if step[0] == "heard" and step[1] in wanted)
    return next(places, len(steps))


def _is_rollout(key: str) -> bool:
    return key[_DIGEST] != "-"


def _rollout(key: str) -> RolloutRecord:
    sample = key[2 * _DIGEST :].removesuffix(UNSCORED)
    scorer = "" if key.endswith(UNSCORED) else SCORER
    return RolloutRecord(key[:_DIGEST], key[_DIGEST : 2 * _DIGEST], int(sample or 0), scorer)


def _answer(key: str, answer: list[Any], replayed: bool) -> tuple[str, Any]:
    value, *problem = answer
    if not _is_rollout(key):
        return "reply", ReplyRecord(key, value, problem=problem)
    record = _rollout(key)
    if not problem:
        output, reward, feedback = value if record.scorer else (value, None, "")
        return "rollout", record._replace(output=output, reward=reward, feedback=feedback)
    role, cause, detail = problem
    # Format 1 scored 0 for a server's blank reply and a judge's failure. A test must not keep that.
    if not replayed and (role == "judge" or (cause == "empty" and "held no text" in detail)):
        return "rollout", record._replace(unmeasured=f"the {role} gave no answer ({cause})")
    return "rollout", record._replace(problem=problem)
