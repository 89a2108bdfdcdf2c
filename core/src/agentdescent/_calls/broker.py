"""Gets the answer to each job: from the cache, from the replay log, or by paying for it."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from agentdescent._calls.attempt import Services
from agentdescent._calls.dispatcher import Dispatcher
from agentdescent._calls.forecast import Forecast
from agentdescent._calls.job import Job
from agentdescent._calls.replay import Diverged, ReplayLog, Rewound
from agentdescent._calls.scheduler import Future, Scheduler
from agentdescent._calls.streaks import FailureLog
from agentdescent._contracts.errors import BackendError, ContractError, SearchEnded, Unmeasured
from agentdescent._store.records import Answer

T = TypeVar("T")

_GRACE_AFTER_FAULT = 10.0
_LIMIT, _REJECTED, _ISOLATED, _DELAYED = "LRID"
"""The letters of a `heard` step's note."""


class Broker:
    """With `in_order`, results are heard in the order asked for, whatever order they arrive in."""

    def __init__(
        self,
        services: Services,
        dispatcher: Dispatcher,
        forecast: Forecast,
        terms: Mapping[str, Any],
        in_order: bool,
    ) -> None:
        self.scheduler = Scheduler(self._listen)
        self.log = ReplayLog(services.journal, services.status)
        self.failures = FailureLog(services.journal.blamed)
        self.known: dict[str, Answer] = {}
        """The answers that the search has heard."""
        self.asked = 0
        self.replaying = True
        self.refused: str | None = None
        """The limit that the search has met. What is under way may still finish."""
        self.terms = self._own_terms = terms
        """The limits and slots in force. A replay sees those of the process that it repeats."""
        self.on_tick: Callable[[], None] = lambda: None
        self._services, self._journal, self._status = services, services.journal, services.status
        self._dispatcher, self._forecast, self._in_order = dispatcher, forecast, in_order
        self._outstanding: dict[str, Job] = {}
        self._unheard: deque[Job] = deque()
        self._free: set[str] = set()
        self._clocked = 0.0
        self._kept = 0
        self._seen_a_failure = False

    @property
    def outstanding(self) -> int:
        return len(self._outstanding)

    @property
    def rollouts_left(self) -> float:
        return self._forecast.rollouts_left - len(self._outstanding)

    def open(self, kept: int) -> None:
        """Begin, with budget for `kept` rollouts set aside. The stored steps are replayed first."""
        self._kept = kept
        self._advance()

    def has(self, key: str) -> bool:
        """Whether asking for this would add no call."""
        return key in self.known or key in self._outstanding

    def fetch(
        self, keys: Sequence[str], job_for: Callable[[int], Job], whole: bool = False
    ) -> Future[list[Answer]]:
        """The answer for each key. A batch that is of use only `whole` goes first, with room."""
        known, outstanding = self.known, self._outstanding
        missing = {key: index for index, key in enumerate(keys) if key not in known}
        if new := [key for key in missing if key not in outstanding]:
            unpaid = sum(key not in self._journal.answers for key in new)
            self.require(self._forecast.with_room(unpaid) if whole else unpaid)
        for key in new:
            job = outstanding[key] = job_for(missing[key])
            job.urgent = whole and not self._in_order
            self.asked += 1
            if not self.replaying:
                self._start(job)
        future: Future[list[Answer]] = Future(self.scheduler)
        waiting, error = len(missing), None

        def count_down(job: Job) -> None:
            nonlocal waiting, error
            waiting, error = waiting - 1, error or job.error
            if future.done():
                return
            # After an unmeasured job the rest are awaited, so that the caller can use them.
            if job.error and not isinstance(job.error, Unmeasured):
                future.fail(job.error)
            elif not waiting and error:
                future.fail(error)
            elif not waiting:
                future.resolve([known[key] for key in keys])

        for key in missing:
            outstanding[key].waiters.append(count_down)
        if not missing:
            future.resolve([known[key] for key in keys])
        return future

    def require(self, rollouts: float) -> None:
        """Raise `SearchEnded` unless the budgets cover this many more rollouts."""
        if rollouts and self._status.halted and not self.replaying:
            raise SearchEnded(self._status.halted)
        if reason := self.decide(self._shortfall, rollouts):
            raise SearchEnded(self.refuse(reason))

    def decide(self, question: Callable[..., T], *arguments: Any) -> T | None:
        """Ask a question about the limits. A replay gets the answer that was given then."""
        log = self.log
        log.questions += 1
        if self.replaying:
            step = log.upcoming
            if not step or step[0] != "decided" or step[1] != log.questions:
                return None
            answer: T = log.play()[2]
            self._advance()
        elif answer := question(*arguments):
            log.mark_limit()
            log.record(("decided", log.questions, answer))
        return answer

    def refuse(self, reason: str) -> str:
        """Note that the search has met a limit, or has chosen to end."""
        if not self.replaying:
            self.log.mark_limit()
        self.refused = self.refused or reason
        return reason

    def stop_for_outage(
        self, cause: str, position: int, keys: Sequence[str] = (), tasks: Sequence[str] = ()
    ) -> None:
        """Stop the run, so that the next process tries again all that was heard from `position` on.

        The answers with these `keys` came from the outage, and these `tasks` were the cause.
        """
        self.log.rewind(position, keys, tasks)
        if not self._seen_a_failure:  # the outage was an earlier process's, and may be over
            self._drain()
            raise Rewound
        self._status.halt("error", BackendError(cause))

    def settle(self) -> None:
        """End all work, so that the next stage of the run begins with none outstanding."""
        status, budget = self._status, self._services.budget
        self.scheduler.cancel_all()
        self._drain()
        if status.fault and (crashed := [k for k, j in self._outstanding.items() if j.crashed]):
            self._journal.forget(crashed)  # whatever stopped the run may have caused these too
        self._outstanding.clear()
        self._unheard.clear()
        self._free.clear()
        budget.close(status.halted)
        self._forecast.end_search()
        if spent := self.decide(self._spent):
            self._forecast.reset(self.terms, spent, self._forecast.kept)
        elif not status.halted:
            raise Diverged

    def close(self) -> None:
        self._services.budget.close("closed")
        try:
            self._dispatcher.abandon_running()
            if not self.replaying:
                self._journal.add(("clock", self._status.seconds))
            self._journal.flush()
        finally:
            self.scheduler.cancel_all()

    def _drain(self) -> None:
        """Drop what has not been sent, and keep what comes of all that has."""
        status, dispatcher = self._status, self._dispatcher
        self._services.budget.close(status.halted or "settling")
        patience = time.monotonic() + _GRACE_AFTER_FAULT
        while dispatcher.busy:
            dispatcher.drop_waiting()
            dispatcher.poll()
            self._tick()
            ends = [end for end in (status.ends_at, status.fault and patience) if end]
            if any(time.monotonic() >= end for end in ends):
                dispatcher.abandon_running()
        dispatcher.drop_waiting()

    def _shortfall(self, rollouts: float) -> str | None:
        """The budget that does not cover this many rollouts, if there is one."""
        missing = rollouts - self.rollouts_left - len(self._free) - 1e-9
        if not rollouts or missing <= 0:
            return None
        covered = missing <= self._forecast.borrowable(self._services.budget.lost_calls)
        return None if covered else self._forecast.tightest

    def _spent(self) -> list[float]:
        return [*self._services.budget.spent(), self._status.seconds]

    def _start(self, job: Job) -> None:
        job.answer = self._journal.answers.get(job.key)
        if job.answer is not None:
            self._free.add(job.key)
        else:
            self._dispatcher.submit(job)
        if self._in_order or job.answer is not None:
            self._unheard.append(job)

    def _listen(self) -> None:
        """Hear one result, from the log or from the world."""
        self._status.check()
        if self.replaying:
            self._hear_again()
            return
        if not self._outstanding:
            raise ContractError("the optimizer is waiting for work that it has not started")
        unheard = self._unheard
        while not unheard or (unheard[0].answer is None and unheard[0].error is None):
            finished = self._dispatcher.poll()
            if not self._in_order:
                unheard += finished
            self._status.check()
            self._tick()
        job = unheard.popleft()
        paid, note = job.paid, _note(job) if job.error or job.lost_calls or job.resumed else ""
        clock = round(self._status.seconds, 4) if self._forecast.timed else 0
        if _LIMIT in note:
            self.log.mark_limit()
        elif job.error or job.crashed:
            self._seen_a_failure = True
        self.log.record(("heard", job.key, paid, clock, job.error and str(job.error), note))
        self._hear(job, paid, clock, note)

    def _hear_again(self) -> None:
        step = self.log.upcoming
        if not step or step[0] != "heard" or (job := self._outstanding.get(step[1])) is None:
            raise Diverged
        _, key, paid, clock, failure, note = self.log.play()
        if failure:
            job.error = SearchEnded(failure) if _LIMIT in note else Unmeasured(failure)
            job.rejected, job.isolated = _REJECTED in note, _ISOLATED in note
        elif key in self._journal.answers:
            job.answer = self._journal.answers[key]
        else:
            raise Diverged
        self._hear(job, paid, clock, note)
        self._advance()

    def _hear(self, job: Job, paid: list[float], clock: float, note: str) -> None:
        del self._outstanding[job.key]
        self._free.discard(job.key)
        self._forecast.observe(paid, clock, is_rollout=job.task is not None, typical=not note)
        if answer := job.answer:
            self.known[job.key] = answer
            if answer.problem:
                role, cause, detail = answer.problem
                self._services.diagnostics.count(f"{role}-{cause}", detail)
            elif job.task:
                self._dispatcher.note_good_rollout(job)
        elif isinstance(job.error, SearchEnded):
            self.refuse(job.error.reason)
        else:
            self._services.diagnostics.count("unmeasured", str(job.error))
        if outage := self.failures.hear(job, self.log.position - 1):
            streak = self.failures.streaks[job.callee.role]
            self.stop_for_outage(outage, streak.position, streak.crashed_keys, streak.tasks)
            self._status.check()
        for waiter in job.waiters:
            waiter(job)

    def _tick(self) -> None:
        if (seconds := self._status.seconds) - self._clocked >= 0.1:
            self._clocked = seconds
            self._journal.add(("clock", round(seconds, 2)))
            self.on_tick()

    def _advance(self) -> None:
        """Apply the changes of limits that come next in the log, and go live at its end."""
        while (step := self.log.upcoming) and step[0] == "limits":
            _, self.terms, spent, kept = self.log.play()
            self._forecast.reset(self.terms, spent, kept)
        if not step:
            self.replaying, self.terms = False, self._own_terms
            self._status.start_clock()
            self.log.record(("limits", self.terms, spent := self._spent(), self._kept))
            self._forecast.reset(self.terms, spent, self._kept)
            for job in self._outstanding.values():
                self._start(job)


def _note(job: Job) -> str:
    if isinstance(job.error, SearchEnded):
        return _LIMIT
    return _DELAYED + _REJECTED * job.rejected + _ISOLATED * job.isolated
