"""One piece of paid work, and one attempt at it."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from attrs import Factory, define, frozen

from agentdescent._contracts.encoding import is_json
from agentdescent._contracts.errors import (
    BackendError,
    ConfigError,
    LedgerError,
    SearchEnded,
    TransientError,
    UnusableReply,
)
from agentdescent._contracts.usage import Usage
from agentdescent._door.account import Account, Hold
from agentdescent._door.failures import classify
from agentdescent._door.metering import Pace, awaited, current_meter, trait
from agentdescent._door.runners import Runners
from agentdescent._store.journal import Journal

UNREPORTED = Usage()
OUTPUT = "output"


@frozen
class Callee:
    """A caller's function, with what the door must know of it."""

    role: str
    function: Callable[..., Any]
    metered: bool = False
    is_async: bool = False
    executor: Executor | None = None

    @classmethod
    def of(cls, role: str, function: Any, executor: Executor | None = None) -> Callee:
        is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        return cls(role, function, trait(function, "metered") is True, is_async, executor)


@define(eq=False)
class Job:
    """Invokes `callee(*arguments)`, then `finish(attempt, output)` for the value to journal.

    `answer` is `[value]`, or `[None, role, cause, detail]` where the reply was unusable.
    `subject` is the fingerprint of a rollout's artifact.
    """

    key: str
    callee: Callee
    arguments: tuple[Any, ...]
    finish: Callable[[Attempt, Any], Coroutine[Any, Any, Any]]
    subject: str | None = None
    urgent: bool = False
    replies: dict[str, Any] = Factory(dict)
    paid: list[float] = Factory(lambda: [0, 0, 0.0])
    failures: int = 0
    answer: list[Any] | None = None
    error: BaseException | None = None
    waiters: list[Callable[[Job], None]] = Factory(list)

    @property
    def prepaid(self) -> bool:
        """Whether the next attempt begins with a call that nothing else will count."""
        return not self.callee.metered and OUTPUT not in self.replies


@frozen
class Services:
    account: Account
    journal: Journal
    runners: Runners
    timeout: float | None
    ends_at: Callable[[], float | None]
    warnings: dict[str, None]


class Attempt:
    """Runs a job once, off the driver's thread, and is the meter for all that it asks."""

    def __init__(self, job: Job, services: Services, hold: Hold | None) -> None:
        self.job = job
        self.role = job.callee.role
        self.value: Any = None
        self.error: BaseException | None = None
        self.started = time.monotonic()
        self.deadline = services.timeout and self.started + services.timeout
        self.progressed = False
        self.waiting_on: Future[Any] | None = None
        self._services = services
        self._holds = [hold] if hold else []
        self._used: Usage | None = None
        self._asked: dict[str, int] = {}
        self._unsaved: list[tuple[str, Any]] = []
        self._abandoned = False

    async def perform(self) -> None:
        job, callee = self.job, self.job.callee
        current_meter.set(self)
        try:
            if OUTPUT not in job.replies:
                self._keep(OUTPUT, await self._invoke_callee(callee))
            self.value = await job.finish(self, job.replies[OUTPUT])
        except BaseException as error:
            self.error = self.error or classify(error)
        if self._used and not self._abandoned:  # reported outside any request, as by a scorer
            self._settle(answered=False)
        if self.error:
            self._save_replies()

    async def invoke(self, callee: Callee, *arguments: Any) -> Any:
        """Call a plain or an `async` function from wherever this attempt is running."""
        self.role = callee.role
        if not self.job.callee.is_async:
            if callee.executor:
                self.waiting_on = callee.executor.submit(callee.function, *arguments)
                return self.waiting_on.result()
            value = callee.function(*arguments)
            return self.wait_for(value) if hasattr(value, "__await__") else value
        call = partial(callee.function, *arguments)
        value = call() if callee.is_async else await self._services.runners.off_loop(call)
        return await value if hasattr(value, "__await__") else value

    def request(self, send: Callable[[], Any], key: str, at_most: Usage, pace: Pace | None) -> Any:
        self._asked[key] = self._asked.get(key, 0) + 1
        key = f"{key}#{self._asked[key]}"
        if key in self.job.replies:
            return self.job.replies[key]
        try:
            self._book(at_most, pace)
            with self._settling():
                reply = send()
        except (TransientError, BackendError, ConfigError, LedgerError, SearchEnded) as error:
            self.error = self.error or error  # it stands even if the caller's code catches it
            raise
        self._keep(key, reply)
        return reply

    def report(self, usage: Usage) -> None:
        self._used = usage if self._used is None else self._used + usage
        if self._abandoned:  # too late to be of use, and billed all the same
            self._settle(answered=False)

    def time_left(self) -> float | None:
        ends = [end for end in (self.deadline, self._services.ends_at()) if end]
        return max(0.001, min(ends) - time.monotonic()) if ends else None

    def wait_for(self, awaitable: Any) -> Any:
        self.waiting_on = self._services.runners.on_loop(awaited(awaitable))
        return self.waiting_on.result()

    def abandon(self, error: BaseException) -> None:
        """Give up on an attempt that is still running. It can start no further request."""
        self._abandoned, self.error = True, error
        self._settle(answered=False)
        self._save_replies()
        if self.waiting_on:
            self.waiting_on.cancel()

    async def _invoke_callee(self, callee: Callee) -> Any:
        with self._settling():
            output = await self.invoke(callee, *self.job.arguments)
        if self.error:
            raise self.error
        return output

    def _book(self, at_most: Usage, pace: Pace | None) -> None:
        account, timeout = self._services.account, self._services.timeout
        if self.error:
            raise self.error
        # The first request inside a callable takes the place of the call counted for it.
        calls = 0 if self._holds else 1
        self._settle(answered=False)
        self.deadline = None
        while pace and (wait := pace()):
            account.pause(wait)
        self._holds.append(account.send(self.role, at_most, calls))
        self.job.paid[0] += calls
        self._save_replies()
        self._services.journal.flush()
        self.deadline = timeout and time.monotonic() + timeout

    @contextmanager
    def _settling(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._settle(answered=isinstance(error, UnusableReply))
            raise
        self._settle(answered=True)

    def _settle(self, answered: bool) -> None:
        try:
            hold = self._holds.pop()  # atomic, as the driver may be abandoning this attempt
        except IndexError:
            hold = None
        used, self._used = self._used, None
        if used:
            self.job.paid[1] += used.tokens
            self.job.paid[2] += used.cost or 0
        if hold is None and used is None:
            return
        self._services.account.settle(self.role, hold, used or (UNREPORTED if answered else None))
        if answered and self._services.account.holds:
            self._check_reported(used)

    def _check_reported(self, used: Usage | None) -> None:
        account = self._services.account
        blind = account.max_tokens and used is None and "max_tokens"
        blind = blind or (account.max_cost and (used is None or used.cost is None) and "max_cost")
        if blind:
            message = (
                f"{blind} cannot count the {self.role}'s calls, which report no usage; use a "
                "model with prices, call report_usage() in your function, or set max_calls instead"
            )
            if self.role == "solver":
                self.error = self.error or ConfigError(message)
            self._services.warnings[message] = None

    def _keep(self, key: str, reply: Any) -> None:
        if self._abandoned:
            raise SearchEnded("abandoned")
        self.job.replies[key], self.progressed = reply, True
        self._unsaved.append((key, reply))

    def _save_replies(self) -> None:
        # Only a job of several requests gets here, so the usual one costs a single entry.
        unsaved, self._unsaved = self._unsaved, []
        for key, reply in unsaved:
            if is_json(reply):
                self._services.journal.add(["reply", self.job.key, key, reply])
