"""Runs a job once, and bills every call that it makes."""

from __future__ import annotations

import asyncio
import itertools
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from attrs import frozen

from agentdescent._calls.budget import UNREPORTED, Budget
from agentdescent._calls.diagnostics import Diagnostics
from agentdescent._calls.failures import BadReply, classify, may_be_billed
from agentdescent._calls.job import Callee, Job
from agentdescent._calls.metering import Pace, current_meter
from agentdescent._calls.runners import Runners, awaited
from agentdescent._calls.status import Status
from agentdescent._contracts.encoding import is_json, plain
from agentdescent._contracts.errors import (
    BackendError,
    ConfigError,
    LedgerError,
    SearchEnded,
    TransientError,
    Unmeasured,
    UnusableReply,
)
from agentdescent._contracts.usage import Usage
from agentdescent._store.bill import Reservation
from agentdescent._store.journal import Journal
from agentdescent._store.records import Answer, PartRecord

_POLL_SECONDS = 0.02
_FAILS_THE_ATTEMPT = (
    *(TransientError, Unmeasured, BackendError),
    *(ConfigError, LedgerError, SearchEnded),
)


@frozen
class Services:
    """What every attempt of a run shares."""

    budget: Budget
    journal: Journal
    runners: Runners
    status: Status
    diagnostics: Diagnostics
    timeout: float | None


class Call:
    """One invocation or request, and the meter of the code that runs inside it.

    Each has its own, so that a job's threads can make requests side by side.
    """

    __slots__ = ("attempt", "charged", "open", "reservation", "role", "used")

    def __init__(self, attempt: Attempt, role: str, reservation: Reservation | None) -> None:
        self.attempt, self.role, self.reservation = attempt, role, reservation
        self.used: Usage | None = None
        self.charged: Reservation | None = None
        """What it was charged when it was given up with no report."""
        self.open = True

    def request(self, send: Callable[[], Any], key: str, at_most: Usage, pace: Pace | None) -> Any:
        return self.attempt.request(self, send, key, at_most, pace)

    async def request_async(
        self, send: Callable[[], Awaitable[Any]], key: str, at_most: Usage, pace: Pace | None
    ) -> Any:
        return await self.attempt.request_async(self, send, key, at_most, pace)

    def report(self, usage: Usage) -> None:
        self.attempt.report(self, usage)

    def trace(self, steps: tuple[Any, ...]) -> None:
        self.attempt.trace += map(plain, steps)

    def warn(self, text: str) -> None:
        self.attempt.warn(text)

    def time_left(self) -> float | None:
        return self.attempt.time_left()

    def wait_for(self, awaitable: Any) -> Any:
        return self.attempt.wait_for(awaitable)


class Attempt:
    """It runs off the driver's thread, which may `abandon` it at any moment."""

    def __init__(self, job: Job, services: Services, reservation: Reservation | None) -> None:
        self.job = job
        self.role = job.callee.role
        self.answer: Answer | None = None
        self.error: BaseException | None = None
        self.trace: list[Any] = []
        self.started = time.monotonic()
        self.deadline = services.timeout and self.started + services.timeout
        self.progressed = False
        self.waiting_on: Future[Any] | None = None
        self._services = services
        self._first = Call(self, self.role, reservation) if reservation else None
        self._open = [self._first] if self._first else []
        self._asked: set[str] = set()
        self._unsaved: list[PartRecord] = []
        self._abandoned = False
        self._lock = threading.RLock()

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self.started, 4)

    async def perform(self) -> None:
        try:
            self.answer = await self.job.run(self)
        except BaseException as error:
            self.error = self.error or error
        if isinstance(self.error, BadReply):  # the last reply must be asked for again
            for part in self._unsaved:
                self.job.parts.pop(part.request, None)
            self._unsaved = []

    async def invoke(self, callee: Callee, *arguments: Any) -> Any:
        """Call one of the user's functions, plain or `async`. Its errors come out classified."""
        call, self._first = self._first or Call(self, callee.role, None), None
        self.role = callee.role
        current_meter.set(call)
        error: BaseException | None = None
        try:
            value = await self._call(callee, arguments)
        except BaseException as raised:
            error = classify(raised)
        if call.reservation or call.used:
            self._close(call, error)
        else:  # nothing was booked or reported, as for most scorers
            call.open = False
        if error := self.error or (error and (_if_blank(error) or error)):
            raise error
        self.progressed |= callee is self.job.callee
        return value

    def request(
        self, inside: Call, send: Callable[[], Any], key: str, at_most: Usage, pace: Pace | None
    ) -> Any:
        """Book and send one request of a model client, unless the job has its reply already."""
        if (key := self._numbered(key)) in self.job.parts:
            return self._reuse(key)
        budget = self._services.budget
        with self._noting_failure(key):
            calls = self._before_booking(inside)
            while pace and (wait := pace()):
                budget.pause(wait)
            with self._sending(key, inside.role, budget.book(inside.role, at_most, calls), calls):
                reply = send()
        return self._keep(key, reply)

    async def request_async(
        self,
        inside: Call,
        send: Callable[[], Awaitable[Any]],
        key: str,
        at_most: Usage,
        pace: Pace | None,
    ) -> Any:
        """The same, on any event loop. It waits by polling, and so needs no thread."""
        if (key := self._numbered(key)) in self.job.parts:
            return self._reuse(key)
        budget = self._services.budget
        with self._noting_failure(key):
            calls = self._before_booking(inside)
            while pace and not budget.closed and (wait := pace()):
                await asyncio.sleep(wait)
            while (reservation := budget.try_book(inside.role, at_most, calls)) is None:
                await asyncio.sleep(_POLL_SECONDS)
            with self._sending(key, inside.role, reservation, calls):
                reply = await send()
        return self._keep(key, reply)

    def report(self, call: Call, usage: Usage) -> None:
        with self._lock:
            call.used = usage if call.used is None else call.used + usage
            if not call.open:  # too late to be of use, and billed all the same
                if call.charged:
                    self._services.budget.refund_unknown(call.role, call.charged)
                call.charged = None
                self._bill(call, None)

    def warn(self, text: str) -> None:
        self._services.diagnostics.warn_now(text)

    def time_left(self) -> float | None:
        ends = [end for end in (self.deadline, self._services.status.ends_at) if end]
        return max(0.001, min(ends) - time.monotonic()) if ends else None

    def wait_for(self, awaitable: Any) -> Any:
        self.waiting_on = self._services.runners.on_loop(awaited(awaitable))
        return self.waiting_on.result()

    def abandon(self, error: BaseException) -> None:
        """Give up on an attempt that is still running. It can start no further request."""
        with self._lock:
            self._abandoned, self.error = True, error
            for call in list(self._open):
                self._close(call, TransientError("abandoned"))
        if self.waiting_on:
            self.waiting_on.cancel()

    def save_progress(self) -> None:
        """Store the replies so far. Most jobs make one request, and never get here."""
        journal = self._services.journal
        with self._lock:
            unsaved, self._unsaved = self._unsaved, []
        for part in unsaved:
            if is_json(part.value):
                journal.add(("part", part))
        self.job.save_progress(journal)

    async def _call(self, callee: Callee, arguments: tuple[Any, ...]) -> Any:
        if self.job.callee.is_async:  # this is the event loop, which must not be blocked
            call = partial(callee.function, *arguments)
            value = call() if callee.is_async else await self._services.runners.off_loop(call)
            return await value if hasattr(value, "__await__") else value
        if callee.executor:
            self.waiting_on = callee.executor.submit(callee.function, *arguments)
            return self.waiting_on.result()
        value = callee.function(*arguments)
        return self.wait_for(value) if hasattr(value, "__await__") else value

    def _numbered(self, key: str) -> str:
        """A job may send the same request several times, for different replies."""
        with self._lock:
            numbered = (f"{key}#{count}" for count in itertools.count(1))
            self._asked.add(free := next(each for each in numbered if each not in self._asked))
        return free

    @contextmanager
    def _noting_failure(self, key: str) -> Iterator[None]:
        try:
            yield
        except _FAILS_THE_ATTEMPT as error:
            self.error = self.error or error  # it stands even if the user's code catches it
            raise
        except UnusableReply as error:
            self.error = self.error or _if_blank(error)
            raise
        except Exception:  # the caller may try again, and a later attempt must find that reply
            self._asked.discard(key)
            raise

    def _before_booking(self, inside: Call) -> int:
        """The calls to book. The first request inside a callable takes the place of its call."""
        with self._lock:
            if self.error:
                raise self.error
            calls = int(inside.reservation is None)
            self._bill(inside, None)
        self.deadline = None
        return calls

    @contextmanager
    def _sending(self, key: str, role: str, reservation: Reservation, calls: int) -> Iterator[None]:
        """Put a booking on disk, and then meter the code that sends its request."""
        call, timeout = Call(self, role, reservation), self._services.timeout
        with self._lock:
            self.job.calls += calls
            self._open.append(call)
        self.save_progress()
        self._services.journal.flush()
        self.deadline = timeout and time.monotonic() + timeout
        token, began = current_meter.set(call), time.monotonic()
        try:
            yield
        except BaseException as error:
            self._close(call, classify(error))
            raise
        finally:
            current_meter.reset(token)
        self.job.spent_on[key] = call.used, time.monotonic() - began
        self._close(call, None)

    def _reuse(self, key: str) -> Any:
        self.job.reused.append(key)
        return self.job.parts[key]

    def _keep(self, key: str, reply: Any) -> Any:
        with self._lock:
            if self._abandoned:
                raise SearchEnded("abandoned")
            self.job.parts[key], self.progressed = reply, True
            self._unsaved.append(PartRecord(self.job.key, key, reply))
        return reply

    def _close(self, call: Call, error: BaseException | None) -> None:
        """Put a call that has ended on the bill."""
        with self._lock:
            if not call.open:
                return
            call.open, reservation, used = False, call.reservation, call.used
            if call in self._open:
                self._open.remove(call)
            if error is None:
                self._bill(call, UNREPORTED if reservation else None)
                if (reservation or used) and self._services.budget.reserves:
                    self._check_reported(call.role, used)
            elif reservation and used is None and may_be_billed(error):
                self._services.budget.charge_unknown(call.role, reservation)
                call.reservation, call.charged = None, reservation
                tokens, cost = self.job.guessed
                self.job.guessed = tokens + reservation[0], cost + reservation[1]
            else:
                # A failure that reported nothing spent says nothing of what an answer costs.
                call.used = used if used and (used.tokens or used.cost) else None
                self._bill(call, None)

    def _bill(self, call: Call, otherwise: Usage | None) -> None:
        """Free the call's reservation, and bill what it has reported, or else `otherwise`."""
        reservation, used, call.reservation, call.used = call.reservation, call.used, None, None
        if used:
            self.job.used = used if self.job.used is None else self.job.used + used
        if reservation or used:
            self._services.budget.settle(call.role, reservation, used or otherwise)

    def _check_reported(self, role: str, used: Usage | None) -> None:
        budget = self._services.budget
        blind = budget.max_tokens and used is None and "max_tokens"
        blind = blind or (budget.max_cost and (used is None or used.cost is None) and "max_cost")
        if blind:
            message = (
                f"{blind} cannot count the {role}'s calls, which report no usage; use a "
                "model with prices, call report_usage() in your function, or set max_calls instead"
            )
            if role == "solver":
                self.error = self.error or ConfigError(message)
            self._services.diagnostics.warn(message)


def _if_blank(error: BaseException) -> BadReply | None:
    blank = isinstance(error, UnusableReply) and error.cause == "empty"
    return BadReply(str(error)) if blank else None
