"""What a run sets up around itself, and takes down again: executor, door, meter and Ctrl-C."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager

from agentdescent._door.door import Door
from agentdescent._door.metering import Meter, current_meter
from agentdescent._engine.blueprint import Solver
from agentdescent._engine.calls import Calls, PolicyMeter, TaskDigests
from agentdescent._engine.settings import Settings
from agentdescent._plugins.resolve import Choice
from agentdescent._store.journal import Journal


@contextmanager
def executor_of(solver: Solver) -> Iterator[Executor | None]:
    """The solver's executor. One that is built here, from a name, is shut down here."""
    with ExitStack() as stack:
        executor = solver.executor
        if isinstance(executor, Choice):
            executor = executor.build()
            stack.callback(executor.shutdown)
        if hasattr(executor, "prepare"):
            executor.prepare(solver.run)
        yield executor


@contextmanager
def paid_calls(
    journal: Journal,
    settings: Settings,
    solver: Solver,
    executor: Executor | None,
    digests: TaskDigests,
) -> Iterator[Calls]:
    door = Door(
        journal,
        settings.budgets | {"rounds": settings.round_limit},
        solver.forecast(settings),
        slots=settings.max_concurrency,
        retries=settings.retries,
        timeout=settings.timeout,
        in_order=not settings.asynchronous,
    )
    with closing(door), _halting_on_interrupt(door):
        calls = Calls(door, solver, executor, digests)
        with metered_by(PolicyMeter(calls)):
            yield calls


@contextmanager
def metered_by(meter: Meter | None) -> Iterator[None]:
    token = current_meter.set(meter)
    try:
        yield
    finally:
        current_meter.reset(token)


@contextmanager
def _halting_on_interrupt(door: Door) -> Iterator[None]:
    """The first Ctrl-C lets calls in flight finish, and the second raises as usual."""
    ours = threading.current_thread() is threading.main_thread()
    if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def halt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        door.halt("interrupted")

    signal.signal(signal.SIGINT, halt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
