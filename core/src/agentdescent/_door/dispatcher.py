"""Keeps the slots full: starts attempts, times them out, and tries again."""

from __future__ import annotations

import heapq
import itertools
import time
from collections import deque
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue

from agentdescent._contracts.errors import SearchEnded, TransientError, Unmeasured, UnusableReply
from agentdescent._door.failures import backoff
from agentdescent._door.job import UNREPORTED, Attempt, Job, Services

_TICK = 0.05


class Dispatcher:
    """Used from the driver's thread alone. A slot is refilled once its result is on disk."""

    def __init__(self, services: Services, slots: int, retries: int) -> None:
        self.fault: BaseException | None = None
        self._services = services
        self._slots, self._retries = slots, retries
        self._window = float(slots)
        self._narrowed_at = self._scanned_at = 0.0
        self._urgent: deque[Job] = deque()
        self._normal: deque[Job] = deque()
        self._sleeping: list[tuple[float, int, Job]] = []
        self._tickets = itertools.count()
        self._running: dict[Attempt, None] = {}
        self._returned: SimpleQueue[Attempt] = SimpleQueue()
        self._finished: list[Job] = []
        self._down: set[str] = set()
        self._last_failure = ""
        self._context = copy_context()

    @property
    def busy(self) -> bool:
        return bool(self._running)

    @property
    def retrying(self) -> str | None:
        return self._last_failure if self._sleeping else None

    def submit(self, job: Job) -> None:
        (self._urgent if job.urgent else self._normal).append(job)

    def poll(self) -> list[Job]:
        """Wait a moment at most, and return the jobs that have ended."""
        self._fill()
        if not self._finished:
            due = self._sleeping[0][0] - time.monotonic() if self._sleeping else _TICK
            with suppress(Empty):
                self._conclude(self._returned.get(timeout=min(_TICK, max(0.001, due))))
                while True:
                    self._conclude(self._returned.get_nowait())
            self._time_out()
            self._fill()
        self._services.journal.flush()
        finished, self._finished = self._finished, []
        return finished

    def drop_waiting(self) -> None:
        self._urgent.clear()
        self._normal.clear()
        self._sleeping.clear()
        self._finished.clear()

    def abandon_running(self) -> None:
        running, self._running = self._running, {}
        for attempt in running:
            attempt.abandon(SearchEnded("abandoned"))

    def _fill(self) -> None:
        started: list[Attempt] = []
        while self._sleeping and self._sleeping[0][0] <= time.monotonic():
            self._urgent.appendleft(heapq.heappop(self._sleeping)[2])
        # A job that is backing off keeps its slot, or an outage would draw in the whole queue.
        while (queue := self._urgent or self._normal) and not self.fault:
            taken = len(self._running) + (0 if queue[0].failures else len(self._sleeping))
            if taken >= int(self._window) or not self._begin(queue, started):
                break
        if started:
            self._services.journal.flush()
            for attempt in started:
                self._launch(attempt)

    def _begin(self, queue: deque[Job], started: list[Attempt]) -> bool:
        job, hold = queue[0], None
        try:
            if job.prepaid:
                hold = self._services.account.try_send(job.callee.role, UNREPORTED)
                if hold is None:
                    return False
                job.paid[0] += 1
        except SearchEnded as refusal:
            job.error = refusal
            self._finished.append(job)
        else:
            started.append(Attempt(job, self._services, hold))
            self._running[started[-1]] = None
        queue.popleft()
        return True

    def _launch(self, attempt: Attempt) -> None:
        runners, context = self._services.runners, self._context.copy()
        if attempt.job.callee.is_async:
            attempt.waiting_on = context.run(runners.on_loop, self._perform(attempt))
        else:
            runners.in_thread(partial(context.run, self._perform_here, attempt))

    async def _perform(self, attempt: Attempt) -> None:
        await attempt.perform()
        self._returned.put(attempt)

    def _perform_here(self, attempt: Attempt) -> None:
        for _ in attempt.perform().__await__():  # off the loop it blocks, and never suspends
            pass
        self._returned.put(attempt)

    def _time_out(self) -> None:
        timeout, now = self._services.timeout, time.monotonic()
        if timeout and now - self._scanned_at >= _TICK / 5:
            self._scanned_at = now
            for attempt in [a for a in self._running if (a.deadline or now) < now]:
                attempt.abandon(TransientError(f"no answer within the timeout of {timeout:g} s"))
                self._conclude(attempt)

    def _conclude(self, attempt: Attempt) -> None:
        if attempt not in self._running:
            return
        del self._running[attempt]
        job, error = attempt.job, attempt.error
        if isinstance(error, TransientError):
            self._retry(attempt, error)
            return
        if error is None or isinstance(error, UnusableReply):
            job.answer = [None, attempt.role, *error.args] if error else [attempt.value]
            self._services.journal.add(["result", job.key, job.answer])
            self._window = min(self._slots, self._window + 1 / self._window)
            self._down.discard(job.callee.role)
        else:
            job.error = error
            if not isinstance(error, SearchEnded):
                self.fault = self.fault or error
        self._finished.append(job)

    def _retry(self, attempt: Attempt, error: TransientError) -> None:
        job, now = attempt.job, time.monotonic()
        if error.rate_limited and attempt.started > self._narrowed_at:
            self._window, self._narrowed_at = max(1.0, self._window * 0.7), now
        # A job of many requests starts its count afresh with each one that gets through.
        job.failures = 1 if attempt.progressed else job.failures + 1
        allowed = min(1, self._retries) if job.callee.role in self._down else self._retries
        if job.failures <= allowed:
            due, self._last_failure = now + backoff(error, job.failures), str(error)
            heapq.heappush(self._sleeping, (due, next(self._tickets), job))
        else:
            self._down.add(job.callee.role)
            job.error = Unmeasured(f"the {attempt.role} failed {job.failures} times: {error}")
            self._finished.append(job)
