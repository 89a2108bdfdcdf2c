"""The three entry points."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from statistics import fmean
from typing import Any

from agentdescent._contracts.errors import BackendError, ConfigError, SearchEnded
from agentdescent._contracts.results import Evaluation, EvolutionResult, Plan
from agentdescent._contracts.tasks import Task
from agentdescent._door.failures import CRASH
from agentdescent._engine.assessment import run_each
from agentdescent._engine.blueprint import Blueprint, Solver, seed_of
from agentdescent._engine.calls import TaskDigests
from agentdescent._engine.search import Search
from agentdescent._engine.session import conduct, raise_if_halted
from agentdescent._engine.settings import Settings
from agentdescent._engine.splits import checked
from agentdescent._engine.surroundings import executor_of, paid_calls
from agentdescent._store.chronicle import Chronicle
from agentdescent._store.database import writing
from agentdescent._store.journal import Journal
from agentdescent.stats import mean_interval

_EVALUATE_OPTIONS = {
    *("run", "agent", "strategy", "initial_state", "max_concurrency", "retries", "timeout"),
    *("max_calls", "max_tokens", "max_cost", "max_seconds", "executor", "on_progress"),
}


def evolve(tasks: Iterable[Task], reward: Callable[..., Any], **options: Any) -> EvolutionResult:
    """Improve an artifact against some tasks, and return it with its evidence and its bill.

    `reward(task, output)` gives a number in [0, 1] or a `Score`. The options name a solver (`run`
    or `agent`), a proposer (`reflector`, `propose` or `propose_batch`), and any budgets and
    policies; the manual's Python page lists them all. With `run_dir`, the same call resumes.

    Raises `ConfigError` before any call for a wrong option, `BackendError` with the best so far
    in `.result` if the run cannot go on, and `Interrupted` likewise on Ctrl-C.
    """
    return conduct(Blueprint.draw(tasks, reward, Settings.of(options)))


def plan(tasks: Iterable[Task], reward: Callable[..., Any], **options: Any) -> Plan:
    """Check the arguments of an `evolve()` and say what it would do, with no call and no file."""
    blueprint = Blueprint.draw(tasks, reward, Settings.of(options))
    settings, solver, splits = blueprint.settings, blueprint.solver, blueprint.splits
    with (
        writing(None) as database,
        paid_calls(Journal(database), settings, solver, None, TaskDigests()) as calls,
    ):
        calls.door.open(kept=0)
        calls.door.halt("plan")
        search = Search(blueprint, calls, Chronicle(database))
        with suppress(SearchEnded):  # it asked for a call, so it has passed its checks
            search.seat_aggregator()
            search.attach()
    return Plan(
        splits.train,
        splits.held_out,
        splits.test,
        splits.removed,
        str(blueprint.seed.render()),
        blueprint.policies,
        blueprint.least_calls,
        [*blueprint.warnings, *calls.door.warnings],
    )


def evaluate(tasks: Iterable[Task], reward: Callable[..., Any], **options: Any) -> Evaluation:
    """Score an artifact as it stands, under the same budgets and retries as a run.

    It takes those options of `evolve()` that describe the solver, the artifact and the limits.
    """
    settings, listed = Settings.of(options), checked("tasks", tasks)
    if unused := sorted(options.keys() - _EVALUATE_OPTIONS):
        raise ConfigError(f"evaluate() does not search, so it has no use for {', '.join(unused)}")
    artifact, _ = seed_of(settings, settings.strategy)
    solver = Solver.of(reward, settings, artifact.strategy)
    solver.check(listed)
    least = len(listed) * solver.forecast(settings).calls_per_rollout
    if settings.max_calls is not None and settings.max_calls < least:
        raise ConfigError(f"max_calls={settings.max_calls} is too few; it takes {least:.0f}")
    with (
        writing(None) as database,
        executor_of(solver) as executor,
        paid_calls(Journal(database), settings, solver, executor, TaskDigests()) as calls,
    ):
        door, account = calls.door, calls.door.account
        if tell := settings.on_progress:
            door.on_tick = lambda: tell(door.progress("test", 0, None, None, {}))
        door.open(kept=0)
        door.forecast.ignore_limits()
        rollouts = [row[0] for row in run_each(calls, [artifact], listed, settings.max_concurrency)]
        door.settle()
    raise_if_halted(door, None)
    if all(rollout.problem == CRASH for rollout in rollouts):
        causes = [problem.example for problem in door.problems.values()]
        raise BackendError(f"no task could be run: {causes[0] if causes else 'the budget ran out'}")
    scores = [rollout.reward for rollout in rollouts]
    return Evaluation(
        fmean(scores),
        mean_interval(scores),
        rollouts,
        len(listed) - len(rollouts),
        account.calls,
        account.usage(),
        door.problems,
    )
