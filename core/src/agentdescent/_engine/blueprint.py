"""Everything about a run that can be settled and checked before its first call."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

from attrs import frozen

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.errors import ConfigError, ProposalRefused
from agentdescent._contracts.seats import Strategy
from agentdescent._contracts.tasks import Task, placeholders
from agentdescent._door.forecast import Forecast
from agentdescent._door.job import Callee
from agentdescent._door.metering import trait
from agentdescent._engine.seating import Seating
from agentdescent._engine.settings import Settings
from agentdescent._engine.splits import Splits, split
from agentdescent._plugins.describe import describe
from agentdescent._plugins.resolve import Choice, choose
from agentdescent.governance import layer_of


@frozen
class Solver:
    """How an artifact is run and scored."""

    run: Callable[..., Any]
    reward: Callable[..., Any]
    executor: Any

    @classmethod
    def of(cls, reward: Any, settings: Settings, strategy: Any) -> Solver:
        if (settings.agent is None) == (settings.run is None):
            raise ConfigError("give one of run= and agent=, to solve a task under an artifact")
        if not callable(reward):
            raise ConfigError(f"reward must be callable as reward(task, output), not {reward!r}")
        run = settings.run or settings.agent.solve
        if hasattr(strategy, "solver"):
            run = strategy.solver(run)
        executor = choose("executor", settings.executor)
        if executor is not None and not isinstance(executor, Choice | Executor):
            raise ConfigError(f"executor must be a name or an Executor, not {executor!r}")
        if executor is not None and trait(run, "metered"):
            raise ConfigError("a model's requests would escape the budget; remove executor=")
        if executor is not None and Callee.of("solver", run).is_async:
            raise ConfigError("an executor cannot run an async solver; remove executor=")
        for role, function in (
            ("solver", run),
            ("scorer", reward),
            ("reflector", settings.reflector),
        ):
            if settings.max_cost and trait(function, "priced") is False:
                raise ConfigError(f"max_cost needs prices, and the {role}'s model has none")
        return cls(run, reward, executor)

    def check(self, tasks: Iterable[Task]) -> None:
        _check_each(self.reward, tasks)

    def forecast(self, settings: Settings) -> Forecast:
        calls = trait(self.run, "calls_per_rollout", 1) + trait(self.reward, "calls_per_rollout", 0)
        return Forecast(calls, settings.retries)


@frozen
class Blueprint:
    settings: Settings
    splits: Splits
    seating: Seating
    solver: Solver
    seed: Artifact
    config: AggregatorConfig
    propose: Callable[..., Any] | None
    policies: dict[str, Any]
    warnings: list[str]

    @classmethod
    def draw(cls, tasks: Iterable[Task], reward: Any, settings: Settings) -> Blueprint:
        splits, seating = split(tasks, settings), Seating(settings)
        propose = _own_propose(settings)
        strategy = settings.strategy
        if strategy is None and settings.reflector and not (propose or settings.propose_batch):
            strategy = getattr(seating.factory, "default_strategy", lambda: None)()
        seed, strategy_tree = seed_of(settings, strategy)
        blueprint = cls(
            settings,
            splits,
            seating,
            Solver.of(reward, settings, seed.strategy),
            seed,
            settings.agg_config or AggregatorConfig(batch_trigger=2, max_wait_rounds=1),
            propose,
            seating.describe() | {"strategy": strategy_tree},
            [],
        )
        blueprint._check_proposer()
        blueprint._check_budget()
        blueprint.solver.check(task for tasks in splits.by_name().values() for task in tasks)
        if blueprint.free_propose:
            _check_each(seed.strategy, splits.train)
        blueprint.warnings.extend(blueprint._cautions())
        return blueprint

    @property
    def free_propose(self) -> Callable[..., Any] | None:
        """The strategy's own proposer, where the caller has brought none."""
        if self.propose or self.settings.propose_batch:
            return None
        return getattr(self.seed.strategy, "propose", None)

    @property
    def crew_size(self) -> int:
        """How many of the engine's workers pool their failures in one proposer call."""
        settings = self.settings
        splits = hasattr(self.seed.strategy, "split") and not self.propose
        return (
            min(settings.proposal_batch, settings.n_workers)
            if settings.propose_batch or splits
            else 1
        )

    @property
    def least_calls(self) -> int:
        """Enough to score the seed, make one candidate, gate it, and test both."""
        forecast, held_out = self.solver.forecast(self.settings), len(self.splits.held_out)
        batches = (held_out, 2 * len(self.splits.test))
        rollouts = held_out + 2 * self.crew_size + 1 + sum(map(forecast.with_room, batches))
        return math.ceil((rollouts + self.seating.extra_rollouts) * forecast.calls_per_rollout)

    def _check_proposer(self) -> None:
        settings = self.settings
        if getattr(self.seating.factory, "needs_reflector", False) and not settings.reflector:
            name = self.policies["aggregator"]["name"]
            raise ConfigError(f"aggregator {name!r} writes with a model; give it a reflector")
        if not (self.propose or settings.propose_batch or settings.reflector or self.free_propose):
            raise ConfigError(
                "nothing would propose edits: give reflector=, propose= or propose_batch=, "
                "or a strategy that needs no model, such as 'examples'"
            )

    def _check_budget(self) -> None:
        budget, least = self.settings.max_calls, self.least_calls
        if budget is not None and budget < least:
            sizes = f"{len(self.splits.held_out)} held-out and {len(self.splits.test)} test tasks"
            raise ConfigError(
                f"max_calls={budget} cannot score the seed and one candidate on {sizes}; "
                f"the least budget that works is {least}"
            )

    def _cautions(self) -> Iterable[str]:
        for name, count in self.splits.removed.items():
            if count:
                yield f"{count} {name} tasks were removed, as their text is in a later split too"
        if hasattr(self.seating.factory, "work") and self.settings.changed("self_verify"):
            yield "self_verify has no effect on an aggregator with workers of its own"


def seed_of(settings: Settings, strategy: Any) -> tuple[Artifact, dict[str, Any]]:
    """The artifact to begin with, and a description of its strategy."""
    choice = choose("strategy", "append-rules" if strategy is None else strategy)
    built: Any = choice.build() if isinstance(choice, Choice) else choice
    if isinstance(built, type) or not isinstance(built, Strategy):
        raise ConfigError(
            f"strategy must be a name, or have initial, render and to_diff: {built!r}"
        )
    given = settings.initial_state
    if isinstance(given, str):
        if not hasattr(built, "parse"):
            raise ConfigError(f"{type(built).__name__} cannot begin from text; give a state")
        given = built.parse(given)
    state = built.initial() if given is None else given
    if not isinstance(state, Mapping) or not all(
        isinstance(x, str) for p in state.items() for x in p
    ):
        raise ConfigError("an artifact's state must map text keys to text values")
    layer_of(settings.artifact_id, settings.blast_radius)
    seed = Artifact(settings.artifact_id, dict(state), built, blast_radius=settings.blast_radius)
    if getattr(built, "kind", "prose") == "prose":
        seed.placeholders = placeholders(seed.render())
    try:
        seed.validate()
    except ProposalRefused as refusal:
        raise ConfigError(f"the seed artifact is not valid: {refusal.detail}") from refusal
    return seed, describe(choice)


def _check_each(user: Any, tasks: Iterable[Task]) -> None:
    """Let a scorer or a strategy refuse a task that it cannot use."""
    if check := trait(user, "check"):
        for task in tasks:
            check(task)


def _own_propose(settings: Settings) -> Callable[..., Any] | None:
    if settings.propose and settings.propose_batch:
        raise ConfigError("give one of propose= and propose_batch=; the other would be ignored")
    if settings.propose_batch:
        return None
    return settings.propose or getattr(settings.agent, "propose", None)
