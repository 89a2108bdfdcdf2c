"""How an artifact is run and scored, checked before the first call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

from attrs import frozen

from agentdescent._abilities.callables import (
    ChecksRun,
    HasCallsPerRollout,
    IsMetered,
    IsPriced,
    MayBeUnavailable,
    SupportsCheck,
)
from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.strategies import WrapsSolver
from agentdescent._calls.forecast import Forecast
from agentdescent._calls.job import Callee
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.errors import ConfigError
from agentdescent._contracts.tasks import Task
from agentdescent._engine.settings import Settings
from agentdescent._plugins.describe import whole_identity
from agentdescent._plugins.resolve import Choice, choose


@frozen
class Solver:
    run: Callable[..., Any]
    reward: Callable[..., Any]
    executor: Any

    @classmethod
    def of(cls, reward: Any, settings: Settings, seed: Artifact, tasks: Sequence[Task]) -> Solver:
        if (settings.agent is None) == (settings.run is None):
            raise ConfigError("give one of run= and agent=, to solve a task under an artifact")
        if not callable(reward):
            raise ConfigError(f"reward must be callable as reward(task, output), not {reward!r}")
        run = settings.run or settings.agent.solve
        if supports(seed.strategy, WrapsSolver):
            run = seed.strategy.solver(run)
        executor = choose("executor", settings.executor)
        if executor is not None and not isinstance(executor, Choice | Executor):
            raise ConfigError(f"executor must be a name or an Executor, not {executor!r}")
        if isinstance(executor, Choice) and (
            reason := declared(executor.factory, MayBeUnavailable)
        ):
            raise ConfigError(reason)
        if executor is not None and declared(run, IsMetered):
            raise ConfigError("a model's requests would escape the budget; remove executor=")
        if executor is not None and Callee.of("solver", run).is_async:
            raise ConfigError("an executor cannot run an async solver; remove executor=")
        roles = {"solver": run, "scorer": reward, "reflector": settings.reflector}
        for role, function in roles.items():
            if settings.max_cost and declared(function, IsPriced) is False:
                raise ConfigError(f"max_cost needs prices, and the {role}'s model has none")
        if check := declared(run, ChecksRun):
            check(seed.render(), tasks, settings.budgets)
        return cls(run, reward, executor)

    def forecast(self, settings: Settings) -> Forecast:
        solving = declared(self.run, HasCallsPerRollout, 1)
        calls = (1 if solving is None else solving) + declared(self.reward, HasCallsPerRollout, 0)
        return Forecast(calls, settings.retries, varies=solving is None)

    def scorer_identity(self) -> tuple[str, Any]:
        """The short name under which scores are stored, and what it stands for."""
        identity = whole_identity(self.reward)
        return content_digest(identity)[:8], identity


def check_each(user: Any, tasks: Iterable[Task]) -> None:
    """Let a scorer or a strategy refuse a task that it cannot use."""
    if check := declared(user, SupportsCheck):
        for task in tasks:
            check(task)
