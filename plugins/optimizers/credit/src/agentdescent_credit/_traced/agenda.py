"""Decides which experiment is worth the next call."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice

from agentdescent import Task, Unmeasured
from agentdescent_credit._traced.appeal import Appeal
from agentdescent_credit._traced.cases import Case
from agentdescent_credit._traced.lab import Lab
from agentdescent_credit._traced.probes import Prober
from agentdescent_credit._traced.review import Reviewer
from agentdescent_credit._traced.trials import Trials

Experiment = Callable[[], Awaitable[None]]
Offer = Callable[[], Experiment | None]
"""Calling it takes the task out of its queue."""
Step = Callable[[Case], Awaitable[None]]
Queue = dict[Case, None]
"""Tasks in the order in which they last ran."""

_RISK_LIMIT, _RISK_PER_CALL_LEFT = 0.07, 0.001
"""A run that is this likely to expose a harmful edit comes before the search for new ones."""
_SLIGHT_RISK = 0.005
_ALARM = 1.0
_ON_TRIAL, _ON_TRIAL_PER_SLOT = 30, 0.125
"""More slots cannot admit edits much faster: harmful ones would pile up before any is traced."""
_STALE_SHARE = 0.125
_UNSEEN_EDITS = 8
_MOST_PROPOSALS = 8


def _nothing() -> None:
    pass


class Agenda:
    """A task is in one queue, or else in an experiment, so no two experiments share one."""

    def __init__(self, lab: Lab, trials: Trials) -> None:
        self._lab, self._trials, self._run, self._edits = lab, trials, lab.run, lab.edits
        self._reviewer, self._prober, self._appeal = Reviewer(lab), Prober(lab), Appeal(lab)
        self._on_trial = 0
        self._unmet: deque[Task] = deque(lab.run.train)
        self._to_advise: Queue = {}
        self._failing: Queue = {}
        self._solved: Queue = {}
        self._resting: Queue = {}
        self._covered: Queue = {}
        """Those of the resting that pass without their own edits."""

    def next(self) -> Experiment | None:
        calls_left = self._run.calls_left
        if self._run.asynchronous and calls_left < 2 * self._on_trial * self._run.calls_per_rollout:
            return None  # advice that is paid for must get its trial
        self._refile()
        risk, audit = self._best_audit()
        if risk > min(_RISK_LIMIT, _RISK_PER_CALL_LEFT * calls_left):
            return audit()
        calm = bool(self._to_advise) and self._is_calm()
        return (
            (self._advise(self._run.proposal_batch) if calm else None)
            or self.meet()
            or self._revisit(self._failing, lambda case: True)
            or (self._advise(1) if calm else None)
            or (self._revisit(self._solved, self._is_stale) if self._edits.are_benign else None)
            or (None if self._to_advise or self._on_trial else self._appeal.open())
            or (
                None
                if self._edits.pardoned
                else self._prune(audit if risk > _SLIGHT_RISK else _nothing)
            )
            or self._tidy()
        )

    def _is_calm(self) -> bool:
        """A harmful edit's victims would draw advice, some of it harmful in turn."""
        slots = self._run.slots
        most = min(2 * slots, _ON_TRIAL + _ON_TRIAL_PER_SLOT * slots)
        return self._on_trial < most and self._lab.searches.alarm < _ALARM

    def _prune(self, audit: Offer) -> Experiment | None:
        return (
            self._first(self._covered, self._reviewer.is_due, self._reviewer.review)
            or self._revisit(self._resting, self._is_stale)
            or audit()
            or self._first(self._resting, self._prober.wants_combing, self._prober.comb)
            or self._first(self._resting, self._reviewer.is_due, self._reviewer.review)
        )

    def _tidy(self) -> Experiment | None:
        """What is worth a call only when nothing else is."""
        thorough = not self._edits.are_benign
        return (
            self._revisit(self._resting, self._has_changed, thorough)
            or self._revisit(self._solved, self._is_stale, thorough)
            or self._revisit(self._solved, self._has_changed, thorough)
            or self._probe(self._resting)
            or self._probe(self._solved)
            or self._reopen()
        )

    def _refile(self) -> None:
        while self._lab.orphans:
            if (case := self._lab.orphans.pop()) in self._resting:
                del self._resting[case]
                self._covered.pop(case, None)
                case.proposals = min(case.proposals, _MOST_PROPOSALS - 2)
                self._file(case, fresh=False)
        # An old failure may have been mended since.
        bound = _UNSEEN_EDITS + _STALE_SHARE * self._edits.live.bit_count()
        while self._to_advise and self._changes(case := next(iter(self._to_advise))) > bound:
            self._failing[case] = self._to_advise.pop(case)

    def _best_audit(self) -> tuple[float, Offer]:
        """The run that is likeliest to expose a harmful edit, and how likely that is."""
        lab, most = self._lab, 0.0
        best: Offer = _nothing
        for queue in (self._solved, self._resting, self._failing):
            # The oldest run has missed the most edits, and the newest failure has met the most.
            ends = [*islice(queue, 2), *islice(reversed(queue), 3)]
            for case in ends[:1] if queue is self._solved else ends:
                passes = case.score >= lab.margin
                risk = lab.risk_of_a_fall(case) if passes else self._prober.worth(case)
                if risk > most:
                    step = lab.revisit if passes else self._prober.probe
                    most, best = risk, partial(self._take, queue, case, step, passes)
        return most, best

    def meet(self) -> Experiment | None:
        async def meet(task: Task) -> None:
            try:
                self._file(await self._lab.meet(task))
            except Unmeasured:
                if task in self._run.train:
                    self._unmet.append(task)

        return partial(meet, self._unmet.popleft()) if self._unmet else None

    def _advise(self, least: int) -> Experiment | None:
        async def advise(cases: list[Case]) -> None:
            try:
                await self._trials.advise(cases)
            except Unmeasured:
                self._put_back(cases)
                return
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

    def _revisit(
        self, queue: Queue, due: Callable[[Case], bool], thorough: bool = False
    ) -> Experiment | None:
        case = next(filter(due, islice(queue, 8)), None)
        step = partial(self._lab.revisit, thorough=thorough)
        return self._take(queue, case, step, fresh=True) if case else None

    def _first(self, resting: Queue, due: Callable[[Case], bool], step: Step) -> Experiment | None:
        case = next(filter(due, resting), None)
        return self._take(self._resting, case, step) if case else None

    def _probe(self, queue: Queue) -> Experiment | None:
        unproven = self._edits.live & ~self._edits.proven  # a quick first test
        likely = (case for case in queue if unproven & case.edits & ~case.left_out & ~case.own)
        case = next(filter(self._prober.doubtful, likely), None)
        return self._take(queue, case, self._prober.probe) if case else None

    def _reopen(self) -> Experiment | None:
        if self._to_advise or self._on_trial:
            return None
        for case in list(filter(self._reviewer.wants_another, self._resting)):
            case.second_thoughts += 1
            self._to_advise[case] = self._resting.pop(case)
        return self._advise(1)

    def _take(self, queue: Queue, case: Case, step: Step, fresh: bool = False) -> Experiment:
        async def experiment() -> None:
            try:
                await step(case)
            except Unmeasured:
                self._put_back([case])
            else:
                self._file(case, fresh)

        del queue[case]
        self._covered.pop(case, None)
        return experiment

    def _put_back(self, cases: list[Case]) -> None:
        """A failed call says nothing of a task, unless the run has given that task up."""
        for case in cases:
            if case.task in self._run.train:
                self._file(case, fresh=False)

    def _file(self, case: Case, fresh: bool = True) -> None:
        self._lab.note_score(case)
        self._prober.renew(case)
        explained = (case.own | case.blamed) & self._edits.live
        if self._lab.is_solved(case) and not case.own & self._edits.live:
            self._solved[case] = None
        elif explained or case.exhausted or case.proposals >= _MOST_PROPOSALS:
            self._resting[case] = None
            if self._lab.is_solved(case):
                self._covered[case] = None
        else:
            (self._to_advise if fresh else self._failing)[case] = None

    def _changes(self, case: Case) -> int:
        return (self._lab.working_set(case) ^ case.edits).bit_count()

    def _is_stale(self, case: Case) -> bool:
        return self._changes(case) > _STALE_SHARE * self._edits.live.bit_count()

    def _has_changed(self, case: Case) -> bool:
        return self._changes(case) > 0
