"""Decides when a failed job is tried again, and waits out a service that is down."""

from __future__ import annotations

import heapq
import itertools
import logging
import random
import time
from collections import defaultdict, deque
from collections.abc import Callable

from attrs import Factory, define

from agentdescent._calls.attempt import Attempt, Services
from agentdescent._calls.failures import BadReply
from agentdescent._calls.job import Job
from agentdescent._contracts.errors import TransientError, Unmeasured

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 60.0
_JOBS_THAT_SHOW_AN_OUTAGE = 3
_PROBES_THAT_CONFIRM_IT = 3
_RETRIES_OF_A_BAD_REPLY = 3
_SLOW_ATTEMPT = 300.0
"""A job is tried only once more after hanging this long, or one row could hold a run for hours."""

_log = logging.getLogger("agentdescent")
_jitter = random.Random()


@define
class _Outage:
    began: float
    next_probe: float
    role: str
    """Who failed, which in a rollout may be the judge."""
    cause: str
    waiting: deque[Job] = Factory(deque)
    probe: Job | None = None
    let_through: set[Job] = Factory(set)
    failed_probes: int = 0
    controlled: bool = False


@define
class _Service:
    """What is known of the service behind one role."""

    failing: set[str] = Factory(set)
    """The tasks or requests that have failed since its last answer."""
    given_up: set[str] = Factory(set)
    """Those that were given up. Their failing again is no sign of an outage."""
    last_good_start: float = 0.0
    """When the latest attempt that it answered began."""
    dead: bool = False
    """Whether a job has been given up since its last answer."""
    waited: str = ""
    """What to tell the user, if an outage has outlasted `outage_wait` since its last answer."""


class Retries:
    """A job that fails on its own backs off, up to `retries` times.

    When several fail and none is answered, the service is down. Its jobs then wait, and take turns
    to probe it, one at a time and ever more seldom. Probes do not use up a job's retries.

    The failing rows may be at fault themselves, so one probe is a control: a rollout that has been
    answered before. If it is answered again, the service is up.
    """

    def __init__(
        self,
        services: Services,
        retries: int,
        outage_wait: float,
        is_queued: Callable[[str], bool],
    ) -> None:
        self.due: deque[Job] = deque()
        """Jobs whose next attempt may start."""
        self.given_up: list[Job] = []
        self.last_good_rollout: Job | None = None
        self._services, self._retries, self._is_queued = services, retries, is_queued
        self._outage_wait = outage_wait if retries else 0
        # With no time to wait, the probes stand in for the retries of all the waiting jobs.
        self._least_probes = min(retries, _PROBES_THAT_CONFIRM_IT) if outage_wait else retries
        self._roles: defaultdict[str, _Service] = defaultdict(_Service)
        self._outages: dict[str, _Outage] = {}
        self._sleeping: list[tuple[float, int, Job]] = []
        self._tickets = itertools.count()
        self._last_failure = ""

    @property
    def sleeping(self) -> int:
        return len(self._sleeping)

    @property
    def next_due(self) -> float | None:
        return self._sleeping[0][0] if self._sleeping else None

    @property
    def waiting_for(self) -> str | None:
        """What to tell the user of the failure that jobs are waiting out, if any are."""
        for outage in self._outages.values():
            left = max(0, outage.began + self._outage_wait - time.monotonic())
            waiting = f"the run will wait {left:.0f} s more"
            return f"the {outage.role} is down, and {waiting}: {outage.cause}"
        return self._last_failure if self._sleeping else None

    def wake(self) -> None:
        """Move to `due` the jobs whose backoff is over, and each probe whose time has come."""
        while self._sleeping and self._sleeping[0][0] <= time.monotonic():
            self.due.append(heapq.heappop(self._sleeping)[2])
        for outage in self._outages.values():
            if outage.waiting and not outage.probe and outage.next_probe <= time.monotonic():
                outage.probe = outage.waiting.popleft()
                self.due.append(outage.probe)

    def holds_back(self, job: Job) -> bool:
        """Take a job that is about to start, if its service is down and it is not the probe."""
        outage = self._outages.get(job.callee.role)
        if outage is None or outage.probe is job:
            return False
        if job in outage.let_through:
            outage.let_through.remove(job)
            return False
        outage.waiting.append(job)
        return True

    def clear(self) -> None:
        """Drop every job that is waiting for another attempt."""
        for job in (*self.due, *(job for _, _, job in self._sleeping)):
            self._lose_calls(job)
        self.due.clear()
        self._sleeping.clear()
        self._outages.clear()

    def answered(self, attempt: Attempt) -> None:
        service = self._roles[attempt.job.callee.role]
        service.last_good_start = max(service.last_good_start, attempt.started)
        service.dead, service.waited = False, ""
        if service.failing:
            service.failing.clear()
        if outage := self._outages.get(attempt.job.callee.role):
            if attempt.started > outage.began:
                self._end_outage(attempt.job.callee.role)
            elif outage.waiting:  # it was sent before the outage, so it earns only one more try
                outage.let_through.add(job := outage.waiting.popleft())
                self.due.append(job)

    def ended(self, job: Job) -> None:
        """A job has ended for a reason that says nothing of its service."""
        if (outage := self._outages.get(job.callee.role)) and outage.probe is job:
            outage.probe = None

    def failed(self, attempt: Attempt, error: TransientError | BadReply | Unmeasured) -> None:
        job, service = attempt.job, self._roles[attempt.job.callee.role]
        if job.is_control:
            self._lose_calls(job)
            self.ended(job)
            return
        job.first_failed = job.first_failed or time.monotonic()
        job.isolated = service.last_good_start > job.first_failed
        self._last_failure = str(error)
        if isinstance(error, TransientError):
            self._unanswered(attempt, error, service)
            return
        self._end_outage(job.callee.role)  # it did answer, if badly
        job.bad_replies += 1
        allowed = min(self._retries, _RETRIES_OF_A_BAD_REPLY) * isinstance(error, BadReply)
        if job.bad_replies <= allowed:
            self._sleep(job, _backoff(None, job.bad_replies))
        else:
            job.rejected = True
            self._give_up(job, f"the {attempt.role} gave no usable answer: {error}")

    def _unanswered(self, attempt: Attempt, error: TransientError, service: _Service) -> None:
        job, role = attempt.job, attempt.job.callee.role
        if (error.retry_after or 0) > max(self._outage_wait, _LONGEST_WAIT) and self._outage_wait:
            self.ended(job)
            asked = f"asks for a wait of {error.retry_after:.0f} s, which is over outage_wait"
            self._give_up(job, f"the {attempt.role} {asked}: {error}")
            return
        if outage := self._outages.get(role):
            self._wait(outage, job, error)
            return
        # A job of many requests starts its count afresh with each one that gets through.
        job.failures = 1 if attempt.progressed else job.failures + 1
        impatient = service.dead or attempt.seconds >= _SLOW_ATTEMPT
        exhausted = job.failures > (min(1, self._retries) if impatient else self._retries)
        if self._shows_an_outage(job, error, exhausted):
            now = time.monotonic()
            first_probe = now + _backoff(error.retry_after, 1)
            self._outages[role] = _Outage(now, first_probe, attempt.role, str(error))
            self._wait(self._outages[role], job, error)
        elif exhausted:
            service.dead = not job.isolated
            cause = f"the {attempt.role} failed {job.failures} times: {error}"
            self._give_up(job, service.waited or cause)
        else:
            self._sleep(job, _backoff(error.retry_after, job.failures))

    def _shows_an_outage(self, job: Job, error: TransientError, exhausted: bool) -> bool:
        service, subject = self._roles[job.callee.role], job.task or job.key
        if not self._retries or service.waited or job.isolated or subject in service.given_up:
            return False
        service.failing.add(subject)
        if len(service.failing) >= _JOBS_THAT_SHOW_AN_OUTAGE:
            return True
        # One row that fails with nothing else to try may be at fault itself, so it is not awaited.
        alone = job.task and len(service.failing) == 1 and not error.rate_limited
        if not (exhausted and self._outage_wait):
            return False
        return not alone or self._is_queued(job.callee.role)

    def _wait(self, outage: _Outage, job: Job, error: TransientError) -> None:
        role, now = job.callee.role, time.monotonic()
        self._lose_calls(job)
        outage.waiting.append(job)
        if outage.probe is not job:
            outage.next_probe = max(outage.next_probe, now + (error.retry_after or 0))
            return
        outage.probe, outage.cause = None, str(error)
        outage.failed_probes += 1
        deadline = outage.began + self._outage_wait
        if outage.failed_probes == _PROBES_THAT_CONFIRM_IT and now < deadline:
            _log.warning("%s", self.waiting_for)
        confirmed = outage.failed_probes >= self._least_probes
        good = self.last_good_rollout
        if confirmed and not outage.controlled and job.task and good and not error.rate_limited:
            outage.probe, outage.controlled = good.control(outage.role), True
            self.due += filter(None, [outage.probe])
        elif confirmed and now >= deadline:
            said = str(error).rstrip(".")
            cause = (
                f"the {outage.role} was down for {now - outage.began:.0f} s: {said}. "
                "Wait until it is back, or raise outage_wait to wait longer"
            )
            self._roles[role].dead, self._roles[role].waited = True, cause
            for waiting in self._outages.pop(role).waiting:
                waiting.isolated = False
                self._give_up(waiting, cause)
            return
        if now < deadline:
            pause = max(error.retry_after or 0, _backoff(None, outage.failed_probes + 1))
            outage.next_probe = min(now + pause, deadline)
        else:
            outage.next_probe = now + _backoff(error.retry_after, outage.failed_probes + 1)

    def _end_outage(self, role: str) -> None:
        if outage := self._outages.pop(role, None):
            self.due += outage.waiting
            only_rows_failed = outage.probe and outage.probe.is_control
            if outage.failed_probes >= _PROBES_THAT_CONFIRM_IT and not only_rows_failed:
                waited = time.monotonic() - outage.began
                note = f"the {outage.role} was down, and the run waited {waited:.0f} s"
                self._services.diagnostics.warn(f"{note}: {outage.cause}")

    def _sleep(self, job: Job, seconds: float) -> None:
        heapq.heappush(self._sleeping, (time.monotonic() + seconds, next(self._tickets), job))

    def _give_up(self, job: Job, cause: str) -> None:
        if job.calls:
            self._roles[job.callee.role].given_up.add(job.task or job.key)
        self._lose_calls(job)
        job.error = Unmeasured(f"{job.label} is unmeasured: {cause}" if job.task else cause)
        job.save_progress(self._services.journal, unmeasured=cause)
        self.given_up.append(job)

    def _lose_calls(self, job: Job) -> None:
        if job.calls > job.lost_calls:
            self._services.budget.note_lost(job.callee.role, job.calls - job.lost_calls)
            job.lost_calls = job.calls


def _backoff(retry_after: float | None, failures: int) -> float:
    """Seconds to wait: what the server asked for, or else doubling, with jitter."""
    if retry_after is not None:
        return max(0.0, retry_after) * _jitter.uniform(1, 1.1)
    longest = min(_LONGEST_WAIT, _FIRST_WAIT * 2.0 ** min(failures - 1, 20))
    return longest * _jitter.uniform(0.5, 1)
