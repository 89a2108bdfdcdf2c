"""A scheduler for coroutines that depends on nothing but the order in which results are heard."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterable
from typing import Any, Generic, TypeVar

from agentdescent._contracts.errors import (
    ContractError,
    ProposalRefused,
    SearchEnded,
    Unmeasured,
    UnusableReply,
)

T = TypeVar("T")
U = TypeVar("U")
_ORDINARY = (SearchEnded, Unmeasured, UnusableReply, ProposalRefused)


class Future(Generic[T]):
    __slots__ = ("_done", "_scheduler", "_value", "_waiters", "error")
    _value: T

    def __init__(self, scheduler: Scheduler) -> None:
        self.error: BaseException | None = None
        self._scheduler = scheduler
        self._done = False
        self._waiters: list[Callable[[], None]] = []

    def done(self) -> bool:
        return self._done

    def result(self) -> T:
        if not self._done:
            self._waiters.append(lambda: None)
            self._scheduler.run_until(self.done)
        if self.error:
            raise self.error
        return self._value

    def __await__(self) -> Generator[Any, None, T]:
        if not self._done:
            yield self
        return self.result()

    def when_done(self, callback: Callable[[], None]) -> None:
        if self._done:
            callback()
        else:
            self._waiters.append(callback)

    def then(
        self, convert: Callable[[T], U], recover: Callable[[Unmeasured], U] | None = None
    ) -> Future[U]:
        """A future of the converted result, or of what `recover` makes of an unmeasured one."""
        converted: Future[U] = Future(self._scheduler)

        def produce() -> U:
            if recover and isinstance(self.error, Unmeasured):
                return recover(self.error)
            return convert(self.result())

        self.when_done(lambda: converted.settle_by(produce))
        return converted

    def settle_by(self, produce: Callable[[], T]) -> None:
        try:
            value = produce()
        except (Exception, SearchEnded) as error:
            self.fail(error)
        else:
            self.resolve(value)

    def resolve(self, value: T) -> None:
        self._value = value
        self._finish()

    def fail(self, error: BaseException) -> None:
        if not self._waiters and not isinstance(error, _ORDINARY):
            raise error  # nobody else would see it
        self.error = error
        self._finish()

    def _finish(self) -> None:
        self._done = True
        self._scheduler.ready.extend(self._waiters)
        self._waiters = []


class Scheduler:
    """Runs what is ready. When nothing is, it calls `on_idle`, and then `listen` for a result."""

    def __init__(self, listen: Callable[[], None]) -> None:
        self.ready: deque[Callable[[], None]] = deque()
        self.on_idle: Callable[[], None] | None = None
        self._listen = listen
        self._running: dict[Generator[Any, None, Any], None] = {}

    def run_until(self, condition: Callable[[], object]) -> None:
        ready = self.ready
        while not condition():
            if ready:
                ready.popleft()()
                continue
            if self.on_idle:
                self.on_idle()
            if not ready:
                self._listen()

    def spawn(self, work: Awaitable[T], at_once: bool = False) -> Future[T]:
        if isinstance(work, Future):
            return work
        future: Future[T] = Future(self)
        steps = work.__await__()
        self._running[steps] = None

        def advance() -> None:
            if steps not in self._running:
                return
            try:
                awaited = next(steps)
            except StopIteration as stop:
                self._running.pop(steps, None)
                future.resolve(stop.value)
            except (Exception, SearchEnded) as error:
                self._running.pop(steps, None)
                future.fail(error)
            else:
                if not isinstance(awaited, Future):
                    raise ContractError("an optimizer may await only what its `run` returns")
                awaited.when_done(advance)

        if at_once:
            advance()
        else:
            self.ready.append(advance)
        return future

    def gather(self, works: Iterable[Awaitable[T]]) -> Future[list[T]]:
        """Every result in order. The first error is raised once all have ended."""
        parts = [self.spawn(work) for work in works]
        whole: Future[list[T]] = Future(self)
        waiting = len(parts) + 1

        def count_down() -> None:
            nonlocal waiting
            waiting -= 1
            if not waiting:
                whole.settle_by(results)

        def results() -> list[T]:
            for part in sorted(parts, key=lambda part: isinstance(part.error, _ORDINARY)):
                part.result()  # a fault must not hide behind an ordinary ending
            return [part.result() for part in parts]

        for part in parts:
            part.when_done(count_down)
        count_down()
        return whole

    def cancel_all(self) -> None:
        running, self._running = self._running, {}
        for steps in running:
            steps.close()
        self.ready.clear()
        self.on_idle = None
