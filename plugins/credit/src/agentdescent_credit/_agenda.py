"""Decides which experiment is worth the next call."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from itertools import islice

from agentdescent import Task
from agentdescent_credit._cases import Case
from agentdescent_credit._lab import Lab
from agentdescent_credit._review import Reviewer
from agentdescent_credit._trials import Trials

Experiment = Callable[[], Awaitable[None]]
Queue = dict[Case, None]
"""Tasks in the order in which they last ran."""

_RISK_LIMIT, _RISK_PER_CALL_LEFT, _SLIGHT_RISK = 0.05, 0.001, 0.02
"""A run that is this likely to expose a harmful edit comes before the search for new ones."""
_ALARM = 1.5
_STALE_SHARE = 0.125
_MOST_PROPOSALS = 8


class Agenda:
    """A task is in one queue, or else in an experiment, so no two experiments share one."""

    def __init__(self, lab: Lab, trials: Trials) -> None:
        self._lab, self._trials, self._run, self._edits = lab, trials, lab.run, lab.edits
        self._reviewer = Reviewer(lab)
        self._on_trial = 0
        self._unmet: deque[Task] = deque(lab.run.train)
        self._to_advise: Queue = {}
        self._failing: Queue = {}
        self._solved: Queue = {}
        self._resting: Queue = {}

    def next(self) -> Experiment | None:
        while self._lab.orphans:
            if (case := self._lab.orphans.pop()) in self._resting:
                del self._resting[case]
                case.proposals = min(case.proposals, _MOST_PROPOSALS - 2)
                self._file(case, fresh=False)
        limit = min(_RISK_LIMIT, _RISK_PER_CALL_LEFT * self._run.calls_left)
        # A harmful edit's victims would draw advice, some of it harmful in turn.
        calm = self._lab.alarm < _ALARM and self._on_trial < self._run.slots
        return (
            self._audit(limit)
            or (self._advise(self._run.proposal_batch) if calm else None)
            or self.meet()
            or self._revisit(self._failing, lambda case: True)
            or (self._advise(1) if calm else None)
            or self._audit(_SLIGHT_RISK)
            or self._revisit(self._solved, self._is_stale)
            or self._revisit(self._resting, self._is_stale)
            or self._probe(self._resting)
            or self._revisit(self._solved, self._has_changed)
            or self._revisit(self._resting, self._has_changed)
            or self._probe(self._solved)
            or self._advise(1)
            or self._review()
            or self._reopen()
        )

    def _audit(self, limit: float) -> Experiment | None:
        """The run that is likeliest to expose a harmful edit, if it is likely enough."""
        lab, best = self._lab, None
        for queue in (self._solved, self._resting, self._failing):
            for case in islice(queue, 1 if queue is self._solved else 3):
                if case.score >= lab.margin:
                    untested, weight, step = lab.working_set(case) & ~case.edits, 1.0, lab.revisit
                else:
                    untested, step = lab.doubtful(case) & case.edits, lab.probe
                    weight = lab.weight_of_a_failure
                if (risk := weight * self._edits.risk(untested & ~case.harmless)) > limit:
                    limit, best = risk, (queue, case, step)
        return best and self._take(*best)

    def meet(self) -> Experiment | None:
        async def meet(task: Task) -> None:
            self._file(await self._lab.meet(task))

        return partial(meet, self._unmet.popleft()) if self._unmet else None

    def _advise(self, least: int) -> Experiment | None:
        async def advise(cases: list[Case]) -> None:
            try:
                await self._trials.advise(cases)
            finally:
                self._on_trial -= len(cases)
            for case in cases:
                self._file(case, fresh=False)

        if len(self._to_advise) < least:
            return None
        cases = list(islice(self._to_advise, self._run.proposal_batch))
        for case in cases:
            del self._to_advise[case]
        self._on_trial += len(cases)
        return partial(advise, cases)

    def _revisit(self, queue: Queue, due: Callable[[Case], bool]) -> Experiment | None:
        case = _first(islice(queue, 8), due)
        return self._take(queue, case, self._lab.revisit) if case else None

    def _probe(self, queue: Queue) -> Experiment | None:
        unproven = self._edits.live & ~self._edits.proven  # a quick first test
        likely = (case for case in queue if unproven & case.edits & ~case.left_out & ~case.own)
        case = _first(likely, lambda case: bool(self._lab.doubtful(case) & case.edits))
        return self._take(queue, case, self._lab.probe) if case else None

    def _review(self) -> Experiment | None:
        case = _first(self._resting, lambda case: bool(self._reviewer.due(case)))
        return self._take(self._resting, case, self._reviewer.review) if case else None

    def _reopen(self) -> Experiment | None:
        for case in list(filter(self._reviewer.wants_another, self._resting)):
            case.second_thoughts += 1
            self._to_advise[case] = self._resting.pop(case)
        return self._advise(1)

    def _take(
        self, queue: Queue, case: Case, step: Callable[[Case], Awaitable[None]]
    ) -> Experiment:
        async def experiment() -> None:
            await step(case)
            self._file(case, fresh=step == self._lab.revisit)

        del queue[case]
        return experiment

    def _file(self, case: Case, fresh: bool = True) -> None:
        self._lab.note_score(case)
        self._lab.renew_probe(case)
        explained = (case.own | case.blamed) & self._edits.live
        if case.score >= self._run.solved_threshold and not case.own & self._edits.live:
            self._solved[case] = None
        elif explained or case.exhausted or case.proposals >= _MOST_PROPOSALS:
            self._resting[case] = None
        else:
            (self._to_advise if fresh else self._failing)[case] = None

    def _is_stale(self, case: Case) -> bool:
        changes = (self._lab.working_set(case) ^ case.edits).bit_count()
        return changes > _STALE_SHARE * self._edits.live.bit_count()

    def _has_changed(self, case: Case) -> bool:
        return self._lab.working_set(case) != case.edits


def _first(cases: Iterable[Case], due: Callable[[Case], bool]) -> Case | None:
    return next(filter(due, cases), None)
