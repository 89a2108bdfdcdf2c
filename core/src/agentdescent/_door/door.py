"""The door itself: what is known is free, and what is not is admitted, bought and heard."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import evolve

from agentdescent._contracts.errors import BackendError, ContractError, SearchEnded, Unmeasured
from agentdescent._contracts.results import Problem, Progress
from agentdescent._door.account import Account
from agentdescent._door.dispatcher import Dispatcher
from agentdescent._door.forecast import Forecast
from agentdescent._door.futures import Future, Scheduler
from agentdescent._door.job import Job, Services
from agentdescent._door.outages import OutageWatch
from agentdescent._door.runners import Runners
from agentdescent._door.tape import Diverged, Tape
from agentdescent._store.journal import Journal

Answer = list[Any]
_GRACE_AFTER_FAULT = 10.0


class Door:
    """With `in_order`, results are heard in the order asked for, whatever order they arrive in."""

    def __init__(
        self,
        journal: Journal,
        limits: Mapping[str, float | None],
        forecast: Forecast,
        *,
        slots: int,
        retries: int,
        timeout: float | None,
        in_order: bool,
    ) -> None:
        self.journal, self.forecast = journal, forecast
        self.account, self.tape = Account(journal, limits), Tape(journal)
        self.scheduler = Scheduler(self._listen)
        self.lock = threading.RLock()
        self.known: dict[str, Answer] = {}
        self.problems: dict[str, Problem] = {}
        self.warnings: dict[str, None] = {}
        self.outages = OutageWatch()
        self.asked = 0
        self.reserved = 0
        self.refused: str | None = None
        self.halted: str | None = None
        self.fault: BaseException | None = None
        self.on_tick: Callable[[], None] = lambda: None
        self._limits, self._in_order = {**limits, "slots": slots}, in_order
        self.terms: Mapping[str, Any] = self._limits
        """The limits in force. A replay sees those of the process that it repeats."""
        self._runners = Runners()
        services = Services(
            self.account, journal, self._runners, timeout, self._ends_at, self.warnings
        )
        self._dispatcher = Dispatcher(services, slots, retries)
        self._outstanding: dict[str, Job] = {}
        self._unheard: deque[Job] = deque()
        self._free: set[str] = set()
        self._live_since: float | None = None
        self._clocked = 0.0
        self._kept = 0

    @property
    def replaying(self) -> bool:
        return self._live_since is None

    @property
    def outstanding(self) -> int:
        return len(self._outstanding)

    @property
    def seconds(self) -> float:
        return self.journal.seconds + time.monotonic() - (self._live_since or time.monotonic())

    @property
    def rollouts_left(self) -> float:
        reserved = self.forecast.with_room(self.reserved)  # the room grows as attempts fail
        spoken_for = len(self._outstanding) + self.forecast.kept + reserved
        return self.forecast.left()[0] - spoken_for

    def progress(self, phase: str, *standing: Any) -> Progress:
        """`standing` is the round, the two rewards and the outcomes, which only a search knows."""
        bill = (self.account.calls, self.account.usage())
        now = Progress("stopping" if self.halted else phase, *bill, *standing)
        return evolve(now, retrying=self._dispatcher.retrying)

    def open(self, kept: int) -> None:
        """Begin, with budget for `kept` rollouts set aside. A stored tape is replayed first."""
        self._kept = kept
        self._wind()

    def has(self, key: str) -> bool:
        """Whether asking for this would add no call."""
        return key in self.known or key in self._outstanding

    def fetch(
        self, keys: Sequence[str], job_for: Callable[[int], Job], whole: bool = False
    ) -> Future[list[Answer]]:
        """The answer for each key. A batch that is of use only `whole` goes first, with room."""
        known, outstanding = self.known, self._outstanding
        missing = {key: index for index, key in enumerate(keys) if key not in known}
        new = [key for key in missing if key not in outstanding]
        if unpaid := sum(key not in self.journal.results for key in new):
            self.require(self.forecast.with_room(unpaid) if whole else unpaid)
        for key in new:
            job = job_for(missing[key])
            job.urgent = whole and not self._in_order
            self._admit(job)
        future: Future[list[Answer]] = Future(self.scheduler)
        waiting = len(missing)

        def count_down(job: Job) -> None:
            nonlocal waiting
            waiting -= 1
            if job.error and not future.done():
                future.fail(job.error)
            elif not waiting and not future.done():
                future.resolve([known[key] for key in keys])

        for key in missing:
            outstanding[key].waiters.append(count_down)
        if not missing:
            future.resolve([known[key] for key in keys])
        return future

    def require(self, rollouts: float) -> None:
        """Raise `SearchEnded` unless the budgets cover this many more rollouts."""
        if self.replaying:  # the tape ends at the first refusal, so all on it was admitted
            return
        if self.halted:
            raise SearchEnded(self.halted)
        if self.rollouts_left + len(self._free) + 1e-9 < rollouts:
            raise SearchEnded(self.refuse(self.forecast.left()[1]))

    def refuse(self, reason: str) -> str:
        """Note that the search has met a limit. What is under way may finish."""
        self.tape.seal()
        self.refused = self.refused or reason
        return reason

    def halt(self, reason: str, fault: BaseException | None = None) -> None:
        """Start no further request. A signal handler may call this."""
        self.halted, self.fault = self.halted or reason, self.fault or fault
        self.account.closed = self.halted

    def check(self) -> None:
        """Raise `SearchEnded` if the run has been halted or its time is up."""
        if (ends_at := self._ends_at()) and time.monotonic() >= ends_at:
            self.halt("max_seconds")
        if self.halted:
            self.tape.sealed = True
            raise SearchEnded(self.halted)

    def blame_outage(self, role: str, cause: str) -> None:
        self.journal.add(["forget", self.outages.suspects[role]])
        self.halt("error", BackendError(cause))

    def count(self, cause: str, detail: str = "") -> None:
        seen = self.problems.get(cause, Problem(0, detail[:500]))
        self.problems[cause] = Problem(seen.count + 1, seen.example)

    def settle(self) -> None:
        """Drop what has not been sent, and keep what comes of all that has."""
        self.tape.sealed = True
        self.scheduler.cancel_all()
        self.account.close(self.halted or "settling")
        patience = time.monotonic() + _GRACE_AFTER_FAULT
        while self._dispatcher.busy:
            self._dispatcher.drop_waiting()
            self._dispatcher.poll()
            self._tick()
            ends = [end for end in (self._ends_at(), self.fault and patience) if end]
            if any(time.monotonic() >= end for end in ends):
                self._dispatcher.abandon_running()
        self._dispatcher.drop_waiting()
        for job in self._outstanding.values():
            if job.answer is not None:
                self.journal.results[job.key] = job.answer
        self._outstanding.clear()
        self._unheard.clear()
        self._free.clear()
        self.reserved = 0
        if fault := self._dispatcher.fault:
            self.halt("error", fault)
        self.account.close(self.halted)
        self.forecast.reset(self._limits, self._spent(), self.forecast.kept)

    def close(self) -> None:
        self.account.close("closed")
        try:
            self._dispatcher.abandon_running()
            if not self.replaying:
                self.journal.add(["clock", self.seconds])
            self.journal.flush()
        finally:
            self.scheduler.cancel_all()
            self._runners.close()

    def _ends_at(self) -> float | None:
        limit = self._limits["max_seconds"]
        return limit and self._live_since and self._live_since + limit - self.journal.seconds

    def _spent(self) -> list[float]:
        return [self.account.calls, self.account.tokens, self.account.cost, self.seconds]

    def _admit(self, job: Job) -> None:
        self.asked += 1
        self._outstanding[job.key] = job
        if not self.replaying:
            self._start(job)

    def _start(self, job: Job) -> None:
        job.answer = self.journal.results.get(job.key)
        if job.answer is not None:
            self._free.add(job.key)
        else:
            job.replies = self.journal.replies.pop(job.key, job.replies)
            self._dispatcher.submit(job)
        if self._in_order or job.answer is not None:
            self._unheard.append(job)

    def _listen(self) -> None:
        """Hear one result, from the tape or from the world."""
        self.check()
        if self.replaying:
            _, key, paid, clock, failure = self.tape.stored.popleft()
            if (job := self._outstanding.get(key)) is None:
                raise Diverged
            job.answer = None if failure else self.journal.results[key]
            job.error = Unmeasured(failure) if failure else None
            self._hear(job, paid, clock)
            self.outages.hear(job)
            self._wind()
            return
        if not self._outstanding:
            raise ContractError("the optimizer is waiting for work that it has not started")
        unheard = self._unheard
        while not unheard or (unheard[0].answer is None and unheard[0].error is None):
            self._poll()
        job = unheard.popleft()
        paid = job.paid if job.paid[0] else []
        clock = round(self.seconds, 4) if self.forecast.timed else 0
        if isinstance(job.error, SearchEnded):
            self.refuse(job.error.reason)
        self.tape.record(["heard", job.key, paid, clock, job.error and str(job.error)])
        self._hear(job, paid, clock)
        if cause := self.outages.hear(job):
            self.blame_outage(job.callee.role, cause)
            self.check()

    def _poll(self) -> None:
        finished = self._dispatcher.poll()
        if not self._in_order:
            self._unheard.extend(finished)
        if fault := self._dispatcher.fault:
            self.halt("error", fault)
        self.check()
        self._tick()

    def _tick(self) -> None:
        if (seconds := self.seconds) - self._clocked >= 0.1:
            self._clocked = seconds
            self.journal.add(["clock", round(seconds, 2)])
            self.on_tick()

    def _hear(self, job: Job, paid: list[float], clock: float) -> None:
        del self._outstanding[job.key]
        self._free.discard(job.key)
        self.forecast.observe(paid, clock, is_rollout=job.subject is not None)
        if job.answer is not None:
            self.known[job.key] = job.answer
            if len(job.answer) > 1:
                self.count(f"{job.answer[1]}-{job.answer[2]}", job.answer[3])
        elif isinstance(job.error, Unmeasured):
            self.count("unmeasured", str(job.error))
        for waiter in job.waiters:
            waiter(job)

    def _wind(self) -> None:
        """Apply the changes of limits that come next on the tape, and go live at its end."""
        stored = self.tape.stored
        while stored and stored[0][0] == "limits":
            _, self.terms, spent, kept = stored.popleft()
            self.forecast.reset(self.terms, spent, kept)
        if not stored:
            self._live_since = time.monotonic()
            entry: list[Any] = ["limits", self._limits, self._spent(), self._kept]
            self.tape.record(entry)
            self.terms = self._limits
            self.forecast.reset(*entry[1:])
            for job in self._outstanding.values():
                self._start(job)
