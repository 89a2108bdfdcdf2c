"""Builds the parts that make a run's calls, and takes them down again."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from attrs import frozen

from agentdescent._abilities.callables import HasWarnings, SupportsPrepare, WrapsRun
from agentdescent._abilities.lookup import declared
from agentdescent._calls.attempt import Services
from agentdescent._calls.broker import Broker
from agentdescent._calls.budget import Budget
from agentdescent._calls.diagnostics import Diagnostics
from agentdescent._calls.dispatcher import Dispatcher
from agentdescent._calls.forecast import Forecast
from agentdescent._calls.metering import Meter, current_meter
from agentdescent._calls.runners import Runners
from agentdescent._calls.status import Status
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import BackendError, Interrupted
from agentdescent._contracts.results import Progress
from agentdescent._contracts.tasks import Task
from agentdescent._engine.requests import PolicyMeter, Requests
from agentdescent._engine.rollouts import Rollouts
from agentdescent._engine.settings import Settings
from agentdescent._engine.solver import Solver
from agentdescent._engine.tasks import TaskIndex
from agentdescent._plugins.resolve import Choice
from agentdescent._store.journal import Journal


@frozen
class Runtime:
    rollouts: Rollouts
    requests: Requests
    broker: Broker
    dispatcher: Dispatcher
    forecast: Forecast
    budget: Budget
    status: Status
    diagnostics: Diagnostics
    journal: Journal
    tasks: TaskIndex

    def progress(
        self,
        phase: str,
        rounds: int = 0,
        seed_reward: float | None = None,
        reward: float | None = None,
        outcomes: Mapping[str, int] = {},
    ) -> Progress:
        return Progress(
            "stopping" if self.status.halted else phase,
            self.budget.calls,
            self.budget.usage(),
            rounds,
            seed_reward,
            reward,
            dict(outcomes),
            self.dispatcher.retrying,
            self.status.seconds,
        )

    def raise_if_failed(self, result: Any) -> None:
        """Raise whatever halted the run, with this as its best so far."""
        if self.status.failed:
            error = self.status.fault or Interrupted("interrupted")
            if isinstance(error, BackendError | Interrupted):
                error.result = result
            raise error


@contextmanager
def open_runtime(
    journal: Journal,
    settings: Settings,
    solver: Solver,
    executor: Executor | None,
    tasks: TaskIndex,
) -> Iterator[Runtime]:
    budget, diagnostics = Budget(journal, settings.budgets), Diagnostics()
    for function in (solver.run, solver.reward, settings.reflector):
        for warning in declared(function, HasWarnings, ()):
            diagnostics.warn(warning)
    status, forecast = (
        Status(budget, settings.max_seconds, journal.seconds),
        solver.forecast(settings),
    )
    services = Services(budget, journal, Runners(), status, diagnostics, settings.timeout)
    dispatcher = Dispatcher(
        services, settings.max_concurrency, settings.retries, settings.outage_wait
    )
    terms = settings.budgets | {
        "rounds": settings.round_limit,
        "slots": settings.max_concurrency,
        "retries": settings.retries,
    }
    broker = Broker(services, dispatcher, forecast, terms, in_order=not settings.asynchronous)
    rollouts, requests = (
        Rollouts(broker, journal, tasks, solver, executor),
        Requests(broker, journal),
    )
    with (
        closing(services.runners),
        closing(broker),
        _halting_on_interrupt(status),
        metered_by(PolicyMeter(requests, budget, diagnostics)),
    ):
        yield Runtime(
            rollouts,
            requests,
            broker,
            dispatcher,
            forecast,
            budget,
            status,
            diagnostics,
            journal,
            tasks,
        )


@contextmanager
def started(solver: Solver, seed: Artifact, tasks: Sequence[Task]) -> Iterator[Executor | None]:
    """Start what the solver needs, and give its executor. What starts here is stopped here."""
    with ExitStack() as stack:
        if around_run := declared(solver.run, WrapsRun):
            stack.enter_context(around_run(seed.render(), tasks))
        executor = solver.executor
        if isinstance(executor, Choice):
            executor = executor.build()
            stack.callback(executor.shutdown)
        if prepare := declared(executor, SupportsPrepare):
            prepare(solver.run)
        yield executor


@contextmanager
def metered_by(meter: Meter | None) -> Iterator[None]:
    token = current_meter.set(meter)
    try:
        yield
    finally:
        current_meter.reset(token)


@contextmanager
def _halting_on_interrupt(status: Status) -> Iterator[None]:
    """The first Ctrl-C lets calls in flight finish, and the second raises as usual."""
    ours = threading.current_thread() is threading.main_thread()
    if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def halt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        status.halt("interrupted")

    signal.signal(signal.SIGINT, halt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
