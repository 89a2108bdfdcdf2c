"""One process's part in a run: open its directory, search, test, and store the result."""

from __future__ import annotations

import random
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from attrs import evolve

from agentdescent._contracts.errors import BackendError, Interrupted
from agentdescent._contracts.results import EvolutionResult, RoundInfo, TestCase
from agentdescent._door.door import Door
from agentdescent._door.tape import Diverged
from agentdescent._engine.assessment import memorized, run_each, score_of
from agentdescent._engine.blueprint import Blueprint
from agentdescent._engine.calls import Calls, TaskDigests
from agentdescent._engine.identity import check_same_run, lifts, run_record
from agentdescent._engine.search import Search
from agentdescent._engine.surroundings import executor_of, metered_by, paid_calls
from agentdescent._store.chronicle import Chronicle
from agentdescent._store.database import Database, writing
from agentdescent._store.journal import Journal
from agentdescent._store.reading import load_result, result_so_far, save_result

_DIVERGED = (
    "the journal no longer replays (has the code changed?), so the search went on from the "
    "stored head; journalled rollouts were reused"
)


def conduct(blueprint: Blueprint) -> EvolutionResult:
    """Start a run, resume it, or return what it stored."""
    folder = blueprint.settings.run_dir
    digests = TaskDigests()
    record = run_record(blueprint, digests)
    with writing(None if folder is None else Path(folder)) as database:
        stage, result = "search", None
        if (stored := database.get("run")) and not database.is_empty("journal"):
            check_same_run(stored, record, folder)
            result = load_result(database)
            if result and not lifts(stored, record, result.stop_reason):
                stage = database.get("stage")
        if result and stage == "finished":
            return result
        with executor_of(blueprint.solver) as executor:
            session = _Session(blueprint, database, executor, digests, record)
            return session.complete(result if stage == "test" else None)


def raise_if_halted(door: Door, result: Any) -> None:
    if door.halted in (None, "max_seconds"):
        return
    error = door.fault or Interrupted("interrupted")
    if isinstance(error, BackendError | Interrupted):
        error.result = result
    raise error


class _Session:
    def __init__(
        self,
        blueprint: Blueprint,
        database: Database,
        executor: Executor | None,
        digests: TaskDigests,
        record: dict[str, Any],
    ) -> None:
        self._blueprint, self._settings = blueprint, blueprint.settings
        self._database, self._executor = database, executor
        self._digests, self._record = digests, record
        self._begun = False

    def complete(self, searched: EvolutionResult | None) -> EvolutionResult:
        try:
            return self._complete(searched)
        except Diverged:
            records = len(Chronicle(self._database).records)
            self._database.append("journal", [["restart", records]])
            self._blueprint.seating.reseat()
            return self._complete(searched)

    def _complete(self, result: EvolutionResult | None) -> EvolutionResult:
        journal, solver = Journal(self._database), self._blueprint.solver
        if not journal.bill:
            self._begin()
        with paid_calls(journal, self._settings, solver, self._executor, self._digests) as calls:
            door = calls.door
            if result is None:
                result = self._search(calls)
                if door.replaying:  # interrupted before anything new was done
                    raise_if_halted(door, result_so_far(self._database, "interrupted"))
                self._save(door, result, "search", "test")
            else:
                door.tape.stored.clear()
                door.tape.seal()
                door.open(kept=0)
            result = self._test(calls, result)
            self._save(door, result, "test", "finished")
            return result

    def _begin(self) -> None:
        """From here on, a stored result is out of date."""
        if not self._begun:
            with self._database.transaction():
                self._database.put("run", self._record)
                self._database.put("stage", "search")
                self._database.put("result", None)
            self._begun = True

    def _save(self, door: Door, result: EvolutionResult, stage: str, next_stage: str) -> None:
        """Store a stage's result, and raise whatever cut that stage short."""
        door.journal.flush()
        if door.halted in (None, "max_seconds"):
            save_result(self._database, result, next_stage)
            return
        cause = f"{door.fault}" if door.fault else None
        stopped = evolve(result, stop_reason=door.halted, error=cause)
        save_result(self._database, stopped if stage == "search" else result, stage)
        raise_if_halted(door, stopped)

    def _search(self, calls: Calls) -> EvolutionResult:
        blueprint, door, journal = self._blueprint, calls.door, calls.door.journal
        chronicle = Chronicle(self._database, keep=journal.base_records)
        search = Search(blueprint, calls, chronicle)

        def tell() -> None:
            phase = "seed" if search.seed_reward is None else "search"
            scores = (search.seed_reward, search.standing.reward)
            self._tell(door, phase, len(chronicle.rounds), *scores, dict(chronicle.outcomes))

        def after_round(row: RoundInfo | None) -> None:
            if not door.replaying:
                self._begin()
                chronicle.save(evolve(search.standing, explanation=search.run.explanation))
                if row and self._settings.on_round:
                    with metered_by(None):
                        self._settings.on_round(row)

        door.on_tick = tell
        door.open(self._kept_for_the_test(calls))
        try:
            stop_reason = search.explore(after_round)
            if hasattr(search.aggregator, "attach"):
                door.forecast.kept -= blueprint.seating.extra_rollouts
        except BackendError as error:
            door.halt(stop_reason := "error", error)
        except Exception:
            door.halt("error", BackendError())
            door.settle()  # what is in flight is paid for
            raise
        door.settle()
        search.finalize()
        door.settle()
        after_round(None)
        return self._result(search, chronicle, door, stop_reason)

    def _kept_for_the_test(self, calls: Calls) -> int:
        blueprint, door = self._blueprint, calls.door
        test, results = blueprint.splits.test, door.journal.results
        unpaid = len(test) + sum(calls.key(blueprint.seed, task) not in results for task in test)
        last_gate = hasattr(blueprint.seating.factory, "attach") * blueprint.seating.extra_rollouts
        return door.forecast.with_room(unpaid) + last_gate

    def _result(
        self, search: Search, chronicle: Chronicle, door: Door, stop_reason: str
    ) -> EvolutionResult:
        blueprint, head, seed = self._blueprint, search.run.head(), search.run.seed
        written = {} if blueprint.free_propose else head.state
        quotes = memorized(seed.state, written, blueprint.splits.train)
        warnings = [*blueprint.warnings, *door.warnings, *[_DIVERGED] * bool(door.journal.restarts)]
        if quotes:
            warnings.append(f"{len(quotes)} edits quote a training task, and may only memorize it")
        usage = door.account.usage()
        asked = usage.keys() & {"reflector", "policy"}
        if search.run.has_proposer and search.run.has_reflector and chronicle.rounds and not asked:
            source = "strategy's own" if blueprint.free_propose else "given"
            warnings.append(f"the reflector was never asked: the {source} proposer wrote the edits")
        if search.seed_reward is None and door.halted in (None, "max_seconds"):
            warnings.append(f"{stop_reason} ran out before the seed was scored; raise it")
        return EvolutionResult(
            state=dict(head.state),
            rendered=str(head.render()),
            seed_state=dict(seed.state),
            seed_rendered=str(seed.render()),
            seed_reward=search.seed_reward,
            final_reward=search.reward,
            stop_reason=stop_reason,
            usage=usage,
            seconds=door.seconds,
            fusion_trials=list(getattr(getattr(search.aggregator, "fusion", None), "trials", [])),
            explanation=search.run.explanation,
            problems=dict(door.problems),
            memorized=quotes,
            warnings=warnings,
            policies=blueprint.policies,
            **chronicle.result_fields(),
        )

    def _test(self, calls: Calls, result: EvolutionResult) -> EvolutionResult:
        door, seed, tasks = calls.door, self._blueprint.seed, self._blueprint.splits.test
        standing = (len(result.history), result.seed_reward, result.final_reward, result.outcomes())
        door.on_tick = lambda: self._tell(door, "test", *standing)
        if not tasks:
            return result
        door.forecast.ignore_limits()
        door.problems = dict(result.problems)
        final = seed.with_state(result.state)
        # A test that a budget cuts short is then still a fair sample.
        order = random.Random(self._settings.seed).sample(tasks, len(tasks))
        rows = run_each(calls, [seed, final], order, self._settings.max_concurrency)
        door.settle()
        result = evolve(result, usage=door.account.usage(), seconds=door.seconds)
        if door.halted not in (None, "max_seconds"):
            return result
        position = {task.id: index for index, task in enumerate(tasks)}
        cases = sorted((TestCase(*row) for row in rows), key=lambda c: position[c.seed.task.id])
        missed = len(tasks) - len(cases)
        note = f"{missed} of {len(tasks)} test tasks went unmeasured, by a budget or failed calls"
        return evolve(
            result,
            test=score_of(cases, final.fingerprint == seed.fingerprint) if cases else None,
            test_cases=cases,
            problems=dict(door.problems),
            warnings=[*result.warnings, *[note] * bool(missed)],
        )

    def _tell(self, door: Door, phase: str, *standing: Any) -> None:
        if self._settings.on_progress:
            with metered_by(None):
                self._settings.on_progress(door.progress(phase, *standing))
