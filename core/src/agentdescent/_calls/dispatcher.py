"""Keeps the slots full: starts attempts, times them out, and collects what they return."""

from __future__ import annotations

import time
from collections import deque
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue

from agentdescent._calls.attempt import Attempt, Services
from agentdescent._calls.budget import UNREPORTED
from agentdescent._calls.failures import BadReply
from agentdescent._calls.job import Job
from agentdescent._calls.retries import Retries
from agentdescent._contracts.errors import SearchEnded, TransientError, Unmeasured

_TICK = 0.05


class Dispatcher:
    """Used from the driver's thread alone. A slot is refilled once its result is on disk."""

    def __init__(self, services: Services, slots: int, retries: int, outage_wait: float) -> None:
        self._services = services
        self._retries = Retries(services, retries, outage_wait, self._is_queued)
        self._slots = slots
        self._window = float(slots)
        """The slots in use. It narrows when the server limits the rate, and then widens again."""
        self._narrowed_at = self._scanned_at = 0.0
        self._urgent: deque[Job] = deque()
        self._normal: deque[Job] = deque()
        self._running: dict[Attempt, None] = {}
        self._returned: SimpleQueue[Attempt] = SimpleQueue()
        self._finished: list[Job] = []
        self._context = copy_context()

    @property
    def busy(self) -> bool:
        return bool(self._running)

    @property
    def retrying(self) -> str | None:
        return self._retries.waiting_for

    def submit(self, job: Job) -> None:
        job.resume(self._services.journal)
        (self._urgent if job.urgent else self._normal).append(job)

    def note_good_rollout(self, job: Job) -> None:
        self._retries.last_good_rollout = job

    def poll(self) -> list[Job]:
        """Wait a moment at most, and return the jobs that have ended."""
        self._fill()
        if not self._finished:
            due = self._retries.next_due
            wait = _TICK if due is None else min(_TICK, max(0.001, due - time.monotonic()))
            with suppress(Empty):
                self._conclude(self._returned.get(timeout=wait))
                while True:
                    self._conclude(self._returned.get_nowait())
            self._time_out()
            if not self._retries.given_up:  # those may stop the run, so they are heard first
                self._fill()
        self._services.journal.flush()
        finished = self._finished + self._retries.given_up
        self._finished, self._retries.given_up = [], []
        return finished

    def drop_waiting(self) -> None:
        self._urgent.clear()
        self._normal.clear()
        self._retries.clear()
        self._finished.clear()

    def abandon_running(self) -> None:
        running, self._running = self._running, {}
        for attempt in running:
            attempt.abandon(SearchEnded("abandoned"))
            attempt.save_progress()

    def _is_queued(self, role: str) -> bool:
        return any(job.callee.role == role for job in (*self._urgent, *self._normal))

    def _fill(self) -> None:
        retries, started = self._retries, list[Attempt]()
        retries.wake()
        while (queue := retries.due or self._urgent or self._normal) and not (
            self._services.status.fault
        ):
            # A job that is backing off keeps its slot, or failures would draw in the whole queue.
            taken = len(self._running) + (0 if queue is retries.due else retries.sleeping)
            if not retries.holds_back(queue[0]) and (
                taken >= int(self._window) or not self._begin(queue[0], started)
            ):
                break
            queue.popleft()
        if started:
            self._services.journal.flush()
            for attempt in started:
                self._launch(attempt)

    def _begin(self, job: Job, started: list[Attempt]) -> bool:
        """Book a job's next attempt, and return false if it must wait for room in the budget."""
        reservation = None
        try:
            if not job.callee.metered and job.needs_callee:  # nothing else will count this call
                reservation = self._services.budget.try_book(job.callee.role, UNREPORTED)
                if reservation is None:
                    return False
                job.calls += 1
        except SearchEnded as refusal:
            self._end(job, refusal)
        else:
            started.append(Attempt(job, self._services, reservation))
            self._running[started[-1]] = None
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
        if attempt not in self._running:  # it was abandoned, and has returned after all
            return
        del self._running[attempt]
        job, error = attempt.job, attempt.error
        if job.is_control and error is None:
            self._retries.answered(attempt)
            return
        if error is None and attempt.answer:
            job.answer = attempt.answer
            self._services.journal.save_answer(job.key, job.answer)
            self._window = min(self._slots, self._window + 1 / self._window)
            self._retries.answered(attempt)
            self._finished.append(job)
            return
        attempt.save_progress()
        if isinstance(error, TransientError | BadReply | Unmeasured):
            limited = isinstance(error, TransientError) and error.rate_limited
            if limited and attempt.started > self._narrowed_at:
                self._window, self._narrowed_at = max(1.0, self._window * 0.7), time.monotonic()
            self._retries.failed(attempt, error)
        else:
            self._end(job, error)

    def _end(self, job: Job, error: BaseException | None) -> None:
        job.error = error
        self._retries.ended(job)
        if not job.is_control:
            self._finished.append(job)
        if not isinstance(error, SearchEnded):
            self._services.status.halt("error", error)
