"""Tests a finished run's seed and result on new tasks, and stores that as a run of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.columns import as_inputs
from agentdescent._contracts.encoding import content_digest, plain
from agentdescent._contracts.errors import ConfigError
from agentdescent._contracts.results import EvolutionResult
from agentdescent._contracts.tasks import Task
from agentdescent._engine.assessment import Test, with_test
from agentdescent._engine.constraints import parse_constraints
from agentdescent._engine.identity import callables_record
from agentdescent._engine.placeholders import names_in
from agentdescent._engine.reuse.earlier import COMPARISONS, Earlier, read_comparisons, read_earlier
from agentdescent._engine.reuse.outputs import Changes
from agentdescent._engine.reuse.rows import SPLITS, RowMaker
from agentdescent._engine.reuse.transfer import copy_tests, save_rows
from agentdescent._engine.runtime import open_runtime, started
from agentdescent._engine.settings import Settings
from agentdescent._engine.solver import Solver, check_each
from agentdescent._engine.stored_artifacts import artifact_as
from agentdescent._engine.tasks import TaskIndex
from agentdescent._store.database import Database, writing
from agentdescent._store.journal import Journal
from agentdescent._store.results import save_finished


def retest_run(
    folder: Path,
    number: int | None,
    given: Sequence[Task],
    reward: Callable[..., Any],
    settings: Settings,
) -> EvolutionResult:
    earlier = read_earlier(folder, given)
    if not earlier.results:
        raise ConfigError(f"the run in {folder} is unfinished, so it has no result to test yet")
    if number is not None and number not in range(1, len(earlier.results) + 1):
        raise ConfigError(f"the run in {folder} has no result {number!r}")
    result = earlier.results[(number or 0) - 1]
    seed, final = _artifacts(result, folder, settings)
    sides = [side.split for side in earlier.sides(given)]
    tasks = [task for task, split in zip(given, sides, strict=True) if split not in SPLITS]
    if not (tasks := as_inputs(tasks, names_in(seed))):
        raise ConfigError(f"the run in {folder} has seen every one of these tasks")
    solver = Solver.of(reward, settings, seed, tasks)
    check_each(reward, tasks)
    test = Test(seed, final, tasks, settings, parse_constraints(settings.constraints))
    index = TaskIndex()
    record = _record(earlier, test, solver, index)
    warnings = [*_cautions(earlier, record, sides)]
    result = evolve(result, test=None, test_cases=[], problems={}, metrics={}, warnings=warnings)
    name = content_digest([record["identity"], record["sources"], final.fingerprint])[:10]
    with (
        writing(folder / COMPARISONS / name) as database,
        started(solver, seed, tasks) as executor,
    ):
        journal = _begin(database, folder, record, test, solver, index)
        with open_runtime(journal, settings, solver, executor, index) as runtime:
            if tell := settings.on_progress:
                runtime.broker.on_tick = lambda: tell(runtime.progress("test"))
            runtime.broker.log.close()
            runtime.broker.open(kept=0)
            result = with_test(result, test, runtime)
        runtime.raise_if_failed(result)
        if not result.test:
            raise ConfigError("the budget does not cover one task under the seed and the result")
        save_finished(database, result)
    return result


def _artifacts(
    result: EvolutionResult, folder: Path, settings: Settings
) -> tuple[Artifact, Artifact]:
    if result.rendered == result.seed_rendered:
        raise ConfigError(f"the result in {folder} is its seed, so there is no gain to test")
    seed = artifact_as(settings, settings.strategy, result.seed_state, result.seed_rendered)
    final = artifact_as(settings, settings.strategy, result.state, result.rendered)
    if not (seed and final):
        name = result.policies["strategy"]["name"]
        raise ConfigError(f"this strategy cannot give the texts of {folder}; use {name!r}")
    return seed, final


def _record(earlier: Earlier, test: Test, solver: Solver, index: TaskIndex) -> dict[str, Any]:
    record = callables_record(
        {"solver": solver.run, "scorer": solver.reward}, test.seed, test.settings
    )
    tasks = {"train": [], "held_out": [], "test": [*map(index.digest, test.tasks)]}
    record["identity"] |= {"data": {name: content_digest(own) for name, own in tasks.items()}}
    record["identity"] |= {"artifact": test.seed.fingerprint}
    return record | {
        **{name: earlier.record[name] for name in ("policies", "seed_state", "seed_rendered")},
        "limits": plain(test.settings.budgets),
        "sizes": {name: len(own) for name, own in tasks.items()},
        "metadata": plain(test.settings.metadata or {}),
    }


def _begin(
    database: Database,
    run: Path,
    record: dict[str, Any],
    test: Test,
    solver: Solver,
    index: TaskIndex,
) -> Journal:
    """A test that is new takes over the outputs that other tests of this run have paid for."""
    others = [] if (begun := database.get("run")) else read_comparisons(run)
    database.begin_writing()
    with database.transaction():
        journal = Journal(database)
        if not begun:
            for task in test.tasks:
                index.store(journal, task, "test")
            make = RowMaker()
            rows = [make(task, index.digest(task), "test") for task in test.tasks]
            copy_tests(others, rows, record, journal, solver.scorer_identity()[0])
            save_rows(rows, None, others, journal)
        journal.flush()
        database.put("run", record)
        database.put("stage", "test")
    return journal


def _cautions(earlier: Earlier, record: dict[str, Any], sides: Sequence[str]) -> Iterator[str]:
    if seen := sum(split in SPLITS for split in sides):
        yield f"{seen} tasks were left out, as the run has seen them, or others of their groups"
    changes = Changes.since(earlier, record)
    for change in filter(None, (changes.solver, changes.scorer)):
        yield f"these scores cannot be set beside the run's own, as {change}"
