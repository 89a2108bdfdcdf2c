"""One process's part in a run: open its directory, search, test, and store the result."""

from __future__ import annotations

from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

from attrs import evolve

from agentdescent._abilities.lookup import supports
from agentdescent._abilities.optimizers import SupportsAttach
from agentdescent._calls.replay import Diverged, Rewound
from agentdescent._contracts.errors import BackendError, ConfigError
from agentdescent._contracts.results import EvolutionResult, Reused, RoundInfo
from agentdescent._engine.assessment import Test, with_test
from agentdescent._engine.identity import RunIdentity, has_more_budget, lifts
from agentdescent._engine.outcome import result_of
from agentdescent._engine.recovery import recover
from agentdescent._engine.reuse.rows import RowMaker, holds_objects
from agentdescent._engine.reuse.transfer import transfer
from agentdescent._engine.runtime import Runtime, metered_by, open_runtime, started
from agentdescent._engine.search import Search
from agentdescent._engine.setup import Setup
from agentdescent._engine.stored_edits import parse_replies
from agentdescent._engine.tasks import TaskIndex
from agentdescent._store import format1
from agentdescent._store.database import Database, previewing, writing
from agentdescent._store.history import History
from agentdescent._store.journal import Journal
from agentdescent._store.results import (
    Finished,
    best_so_far,
    load_finished,
    load_journal,
    load_unfinished,
    save_finished,
    save_unfinished,
)


def run_to_the_end(setup: Setup) -> EvolutionResult:
    """Start a run, resume it, or return what it stored."""
    folder, tasks = setup.settings.run_dir, TaskIndex()
    identity, samples = RunIdentity(setup, tasks), setup.settings.samples
    with writing(None if folder is None else Path(folder)) as database:
        stored, searched = database.get("run"), None
        if stored and _has_paid(database):
            _check_same(setup, identity, database)
            for finished in load_finished(database)[-1:]:
                if not _goes_on(finished, identity.limits, len(setup.splits.test) * samples):
                    return finished.result
            searched = load_unfinished(database) if database.get("stage") == "test" else None
            if searched and lifts(stored["limits"], identity.limits, searched):
                searched = None
        with started(setup.solver, setup.seed, setup.splits.searched) as executor:
            if database.format == 1:
                recovery = partial(recover, setup, tasks)
                format1.migrate(database, identity.renamed_tasks(), identity.record, recovery)
            database.begin_writing()
            session = _Session(setup, database, executor, tasks)
            session.begin(identity.record, stored, searched)
            return session.complete(searched)


def check_run_dir(setup: Setup) -> None:
    """Refuse a run directory as `run_to_the_end` would, and write nothing."""
    if (folder := setup.settings.run_dir) is None:
        return
    with previewing(Path(folder)) as database:
        if database and database.get("run") and _has_paid(database):
            _check_same(setup, RunIdentity(setup, TaskIndex()), database)


def preview_reuse(setup: Setup) -> tuple[Reused | None, list[str]]:
    """What a run would take over from an earlier one, and the warnings about that."""
    if not (placement := setup.splits.placement):
        return None, []
    record = placement.record
    if placement.earlier:
        with writing(None) as database:
            tasks = TaskIndex()
            _Session(setup, database, None, tasks).begin(RunIdentity(setup, tasks).record)
            record = database.get("reuse")
    return Reused(**record["reused"]), record["notes"]


def _check_same(setup: Setup, identity: RunIdentity, database: Database) -> None:
    folder, placement = setup.settings.run_dir, setup.splits.placement
    if placement and placement.earlier:
        raise ConfigError(
            f"{folder} holds a run already, which did not reuse {placement.earlier.folder}; "
            "use a new run directory"
        )
    identity.check_same(database.get("run"), database.format, folder, _has_searched(database))


def _goes_on(finished: Finished, limits: dict[str, Any], test_size: int) -> bool:
    """Whether new limits let a finished run search further, or measure more of its test."""
    untested = sum(1 + len(case.repeats) for case in finished.result.test_cases) < test_size
    return lifts(finished.limits, limits, finished.result) or (
        untested and has_more_budget(finished.limits, limits)
    )


def _has_paid(database: Database) -> bool:
    """A run that stopped before its first call may be started again under any settings."""
    kinds = ("sent", "rollout", "reuse", "result")  # the last is format 1's name for any answer
    return any(entry[0] in kinds for entry in database.read("journal"))


def _has_searched(database: Database) -> bool:
    """A best so far has a score only once the seed has been found to meet the constraints."""
    return database.format == 1 or database.get("best", {}).get("seed_reward") is not None


class _Session:
    def __init__(
        self, setup: Setup, database: Database, executor: Executor | None, tasks: TaskIndex
    ) -> None:
        self._setup, self._settings = setup, setup.settings
        self._database, self._executor, self._tasks = database, executor, tasks

    def begin(
        self,
        record: dict[str, Any],
        stored: dict[str, Any] | None = None,
        searched: EvolutionResult | None = None,
    ) -> None:
        """Store the run's settings and tasks."""
        database = self._database
        with database.transaction():
            if not _has_paid(database):
                database.clear("journal")
            self._journal = journal = load_journal(database)
            limits_changed = stored and stored["limits"] != record["limits"]
            if limits_changed and journal.first_limit is not None:
                journal.rewind(journal.first_limit)
            bounds = [run["identity"].get("constraints") for run in (stored or record, record)]
            if bounds[0] != bounds[1]:  # the search begins anew, with the answers that it has
                journal.rewind(0)
            self._store_tasks(journal, bool(record["sources"]["scorer"]))
            if (placement := self._setup.splits.placement) and placement.earlier:
                taken = transfer(placement.earlier, self._setup, record, self._tasks, journal)
                taken["notes"] += placement.record["notes"]
                database.put("reuse", placement.record | taken)
            journal.flush()
            database.put("run", record)
            database.put("stop", None)
            if not searched:
                database.put("stage", "search")
                database.put("result", None)

    def _store_tasks(self, journal: Journal, scorer_is_users: bool) -> None:
        """A task's record leaves out its objects and annotations, which a later run compares."""
        make, index = RowMaker(), self._tasks
        for split, tasks in self._setup.splits.by_name().items():
            for task in tasks:
                is_annotated = scorer_is_users and task.inputs is not task.meta
                if index.digest(task) not in journal.tasks and (
                    is_annotated or holds_objects(task)
                ):
                    journal.save("row", make(task, index.digest(task), split))
                index.store(journal, task, split)

    def complete(self, searched: EvolutionResult | None) -> EvolutionResult:
        """Search and test. A replay that cannot be played to its end is cut, and begun again."""
        while True:
            given = (self._journal, self._settings, self._setup.solver, self._executor, self._tasks)
            with open_runtime(*given) as runtime:
                try:
                    return self._complete(runtime, searched)
                except Diverged:
                    self._give_up_replay(runtime)
                except Rewound:
                    pass
            self._journal = Journal(self._database)
            self._setup.policies.rebuild()

    def _give_up_replay(self, runtime: Runtime) -> None:
        journal, database = runtime.journal, self._database
        if journal.first_limit is not None and runtime.broker.log.position >= journal.first_limit:
            journal.rewind(journal.first_limit)  # only the ending differs
        else:
            records = sum(1 for _ in database.read("records"))
            journal.add(("restart", records, database.get("best", {}).get("state")))

    def _complete(self, runtime: Runtime, result: EvolutionResult | None) -> EvolutionResult:
        if result is None:
            result = self._search(runtime)
            if runtime.broker.replaying:  # it was interrupted before anything new was done
                runtime.raise_if_failed(best_so_far(self._database, "interrupted"))
            if self._settings.run_dir is not None:  # a reader has no strategy to parse them with
                parse_replies(self._setup.seed, runtime.journal, runtime.journal.answers.values())
            self._save_if_failed(runtime, result, "search")
            save_unfinished(self._database, result, "test")
            runtime.broker.log.close()
        else:
            runtime.broker.log.close()
            runtime.broker.open(kept=0)
        standing = (len(result.history), result.seed_reward, result.final_reward, result.outcomes())
        runtime.broker.on_tick = lambda: self._tell(runtime, "test", *standing)
        result = with_test(result, self._test_of(result), runtime)
        runtime.broker.on_tick()  # the last report has the whole bill
        self._save_if_failed(runtime, result, "test")
        save_finished(self._database, result)
        return result

    def _test_of(self, result: EvolutionResult) -> Test:
        setup, finished = self._setup, load_finished(self._database)
        others = {each.result.rendered for each in finished if each.result.test} - {result.rendered}
        artifacts = setup.seed, setup.seed.with_state(result.state)
        return Test(*artifacts, setup.splits.test, self._settings, setup.constraints, len(others))

    def _save_if_failed(self, runtime: Runtime, result: EvolutionResult, stage: str) -> None:
        """Store the best so far and raise, if something cut this stage short."""
        runtime.journal.flush()
        if (status := runtime.status).failed:
            cause = f"{status.fault}" if status.fault else None
            stopped = evolve(result, stop_reason=str(status.halted), error=cause)
            save_unfinished(self._database, stopped if stage == "search" else result, stage)
            self._database.put("stop", [stopped.stop_reason, cause])
            runtime.raise_if_failed(stopped)

    def _search(self, runtime: Runtime) -> EvolutionResult:
        broker, status = runtime.broker, runtime.status
        history = History(self._database, keep=runtime.journal.base_records)
        search = Search(self._setup, runtime, history)

        def tell() -> None:
            best = search.best
            phase = "search" if best else "seed"
            scores = (best.seed_reward, best.reward) if best else (None, None)
            self._tell(runtime, phase, len(history.rounds), *scores, history.outcomes)

        def after_round(row: RoundInfo | None) -> None:
            if not broker.replaying:
                history.save(search.best_so_far())
                if row and self._settings.on_round:
                    with metered_by(None):
                        self._settings.on_round(row)

        broker.on_tick = tell
        broker.open(self._kept_for_the_end(runtime))
        try:
            stop_reason = search.explore(after_round)
        except BackendError as error:
            status.halt(stop_reason := "error", error)
        except Exception:
            status.halt("error", BackendError())
            broker.settle()  # what is in flight is paid for
            raise
        broker.settle()
        search.finalize()
        broker.settle()
        if broker.replaying and not status.halted:
            raise Diverged
        after_round(None)
        result = result_of(self._setup, runtime, search, history, stop_reason)
        if not (reuse := self._database.get("reuse")):
            return result
        warnings = [*reuse["notes"], *result.warnings]
        return evolve(result, reused=Reused(**reuse["reused"]), warnings=warnings)

    def _kept_for_the_end(self, runtime: Runtime) -> int:
        """The rollouts that the search must leave for the test, and for a last gate's own tasks."""
        setup, stored = self._setup, runtime.journal.answers
        test, policies = setup.splits.test, setup.policies
        samples = range(self._settings.samples)
        keys = [runtime.rollouts.key(setup.seed, task, n) for task in test for n in samples]
        unpaid = len(keys) + sum(key not in stored for key in keys)
        last_gate = policies.extra_rollouts if supports(policies.factory, SupportsAttach) else 0
        return runtime.forecast.with_room(unpaid) + last_gate

    def _tell(self, runtime: Runtime, phase: str, *standing: Any) -> None:
        if self._settings.on_progress:
            with metered_by(None):
                self._settings.on_progress(runtime.progress(phase, *standing))
