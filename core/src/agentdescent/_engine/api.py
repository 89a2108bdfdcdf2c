"""The entry points."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, ParamSpec, TypeVar

from attrs import fields_dict

from agentdescent._calls.failures import CRASH
from agentdescent._contracts.columns import as_inputs
from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.errors import BackendError, ConfigError, SearchEnded, nearest_choice
from agentdescent._contracts.results import Evaluation, EvolutionResult, Plan, Progress, RoundInfo
from agentdescent._contracts.tasks import Task
from agentdescent._engine.assessment import run_each
from agentdescent._engine.placeholders import names_in
from agentdescent._engine.retest import retest_run
from agentdescent._engine.runtime import open_runtime, started
from agentdescent._engine.search import Search
from agentdescent._engine.session import check_run_dir, preview_reuse, run_to_the_end
from agentdescent._engine.settings import Settings
from agentdescent._engine.setup import Setup, seed_of
from agentdescent._engine.solver import Solver, check_each
from agentdescent._engine.splits import checked
from agentdescent._engine.tasks import TaskIndex
from agentdescent._plugins.policies import Policies
from agentdescent._store.database import writing
from agentdescent._store.history import History
from agentdescent._store.journal import Journal
from agentdescent.metrics import summarize
from agentdescent.stats import mean_interval

P = ParamSpec("P")
T = TypeVar("T")


def _explaining_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """Refuse a wrong keyword with a `ConfigError` that says what was meant."""

    @functools.wraps(function)
    def checked_call(*arguments: P.args, **keywords: P.kwargs) -> T:
        known, options = inspect.signature(function).parameters, fields_dict(Settings)
        wrong = sorted(keywords.keys() - known.keys())
        for name in wrong:
            if name not in options:
                raise ConfigError(f"there is no option {name!r}; {nearest_choice(name, options)}")
        if wrong:
            unused = ", ".join(wrong)
            raise ConfigError(
                f"{function.__name__}() does not search, so it has no use for {unused}"
            )
        return function(*arguments, **keywords)

    return checked_call


def _with_keywords_of(model: Callable[P, Any]) -> Callable[[Callable[..., T]], Callable[P, T]]:
    def decorate(function: Any) -> Any:
        own = inspect.signature(function).return_annotation
        function.__signature__ = inspect.signature(model).replace(return_annotation=own)
        return _explaining_keywords(function)

    return decorate


def _settings(arguments: Mapping[str, Any]) -> Settings:
    return Settings(
        **{name: arguments[name] for name in fields_dict(Settings) if name in arguments}
    )


@_explaining_keywords
def evolve(
    tasks: Iterable[Task],
    reward: Callable[..., Any],
    *,
    # Who solves, and who proposes
    run: Callable[..., Any] | None = None,
    agent: Any = None,
    reflector: Callable[..., Any] | None = None,
    propose: Callable[..., Any] | None = None,
    propose_batch: Callable[..., Any] | None = None,
    proposal_batch: int = 4,
    # The artifact
    strategy: Any = None,
    initial_state: Mapping[str, str] | str | None = None,
    artifact_id: str = "artifact",
    blast_radius: float = 0.2,
    # The splits
    held_out: Iterable[Task] | None = None,
    test: Iterable[Task] | None = None,
    held_out_frac: float | None = None,
    shuffle: bool = True,
    seed: int = 0,
    samples: int = 1,
    # Limits
    constraints: Mapping[str, Mapping[str, float | str]] | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    max_seconds: float | None = None,
    rounds: int | None = None,
    max_rollouts: int | None = None,
    target_reward: float | None = None,
    patience: int | None = None,
    # Scheduling
    asynchronous: bool = False,
    n_workers: int = 4,
    max_concurrency: int = 8,
    retries: int = 7,
    outage_wait: float = 900,
    timeout: float | None = None,
    executor: Any = None,
    # The search
    self_verify: bool = True,
    solved_threshold: float = 0.999,
    cheap_eval_tasks: int | None = None,
    oracle_budget: int = 200,
    agg_config: AggregatorConfig | None = None,
    policies: Policies | None = None,
    aggregator_factory: Callable[..., Any] | None = None,
    # Storage and progress
    run_dir: str | os.PathLike[str] | None = None,
    reuse: str | os.PathLike[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    on_round: Callable[[RoundInfo], Any] | None = None,
    on_progress: Callable[[Progress], Any] | None = None,
) -> EvolutionResult:
    """Improve an artifact against some tasks, and return it with its evidence and its bill.

    `reward(task, output)` gives a number in [0, 1], a `Score`, or a mapping with `score`. Name a
    solver (`run` or `agent`) and a proposer (`reflector`, `propose` or `propose_batch`); the
    manual's Python page describes every keyword. With `run_dir`, the same call resumes.
    `reuse` names an earlier run, whose outputs, proposals and splits this one starts from.

    Raises `ConfigError` before any call for a wrong option, `BackendError` with the best so far
    in `.result` if the run cannot go on, and `Interrupted` likewise on Ctrl-C.
    """
    return run_to_the_end(Setup.of(tasks, reward, _settings(locals())))


@_with_keywords_of(evolve)
def plan(tasks: Iterable[Task], reward: Callable[..., Any], **options: Any) -> Plan:
    """Check the arguments of an `evolve()` and say what it would do, with no call and no file."""
    setup = Setup.of(tasks, reward, Settings(**options))
    check_run_dir(setup)
    settings, solver, splits = setup.settings, setup.solver, setup.splits
    with (
        writing(None) as database,
        open_runtime(Journal(database), settings, solver, None, TaskIndex()) as runtime,
    ):
        runtime.broker.open(kept=0)
        runtime.status.halt("plan")
        with suppress(SearchEnded):  # it asked for a call, so it has passed its checks
            Search(setup, runtime, History(database)).build_aggregator()
    reused, notes = preview_reuse(setup)
    return Plan(
        splits.train,
        splits.held_out,
        splits.test,
        splits.removed,
        str(setup.seed.render()),
        setup.description,
        setup.least_calls,
        [*notes, *setup.warnings, *runtime.diagnostics.warnings],
        splits.pooled,
        reused=reused,
    )


@_explaining_keywords
def evaluate(
    tasks: Iterable[Task],
    reward: Callable[..., Any],
    *,
    run: Callable[..., Any] | None = None,
    agent: Any = None,
    strategy: Any = None,
    initial_state: Mapping[str, str] | str | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    max_seconds: float | None = None,
    max_concurrency: int = 8,
    retries: int = 7,
    outage_wait: float = 900,
    timeout: float | None = None,
    executor: Any = None,
    on_progress: Callable[[Progress], Any] | None = None,
) -> Evaluation:
    """Score an artifact as it stands. The keywords mean what they do in `evolve()`."""
    settings = _settings(locals())
    return _evaluate(checked("tasks", tasks), reward, settings)


@_explaining_keywords
def retest(
    run_dir: str | os.PathLike[str],
    tasks: Iterable[Task],
    reward: Callable[..., Any],
    *,
    run: Callable[..., Any] | None = None,
    agent: Any = None,
    strategy: Any = None,
    result: int | None = None,
    samples: int = 1,
    constraints: Mapping[str, Mapping[str, float | str]] | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    max_seconds: float | None = None,
    max_concurrency: int = 8,
    retries: int = 7,
    outage_wait: float = 900,
    timeout: float | None = None,
    executor: Any = None,
    metadata: Mapping[str, Any] | None = None,
    on_progress: Callable[[Progress], Any] | None = None,
) -> EvolutionResult:
    """A finished run's result, with the test and the bill of new tasks in place of its own.

    Tasks that the run has seen are left out. The answers are stored under the run's directory, so
    the same call goes on where the last one stopped. `result` counts a continued run's results from
    1, and is the last by default. The other keywords mean what they do in `evolve()`.
    """
    settings = _settings(locals())
    return retest_run(Path(run_dir), result, checked("tasks", tasks), reward, settings)


def _evaluate(tasks: Sequence[Task], reward: Callable[..., Any], settings: Settings) -> Evaluation:
    artifact, _ = seed_of(settings, settings.strategy)
    tasks = as_inputs(tasks, names_in(artifact))
    solver = Solver.of(reward, settings, artifact, tasks)
    check_each(reward, tasks)
    least = len(tasks) * solver.forecast(settings).calls_per_rollout
    if settings.max_calls is not None and settings.max_calls < least:
        raise ConfigError(f"max_calls={settings.max_calls} is too few; it takes {least:.0f}")
    with (
        writing(None) as database,
        started(solver, artifact, tasks) as executor,
        open_runtime(Journal(database), settings, solver, executor, TaskIndex()) as runtime,
    ):
        if tell := settings.on_progress:
            runtime.broker.on_tick = lambda: tell(runtime.progress("test"))
        runtime.broker.open(kept=0)
        rows = run_each(
            runtime, [artifact], [(task, 0) for task in tasks], settings.max_concurrency
        )
    runtime.raise_if_failed(None)
    rollouts, problems = [row[0] for row in rows], runtime.diagnostics.problems
    if all(rollout.problem == CRASH for rollout in rollouts):
        causes = [problem.example for problem in problems.values()]
        raise BackendError(f"no task could be run: {causes[0] if causes else 'the budget ran out'}")
    scores = [rollout.reward for rollout in rollouts]
    return Evaluation(
        fmean(scores),
        mean_interval(scores),
        rollouts,
        len(tasks) - len(rollouts),
        runtime.budget.calls,
        runtime.budget.usage(),
        problems,
        summarize(runtime.rollouts.metrics(artifact, [rollout.task for rollout in rollouts])),
    )
