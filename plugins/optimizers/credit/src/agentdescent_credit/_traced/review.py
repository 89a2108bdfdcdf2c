"""With calls to spare, asks again whether each edit earns its place."""

from __future__ import annotations

from agentdescent_credit._traced.cases import Case
from agentdescent_credit._traced.edits import Edit, EditSet
from agentdescent_credit._traced.lab import Lab

_LEAD = 2
"""A question is settled when one answer has come this many times more than the other."""
_WITNESSES = 2
_SECOND_THOUGHTS = 4
_HEDGE = 2
"""Where only its own edits solve a task, this many stay: any one may be a memorized answer."""


class Reviewer:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._edits = lab, lab.edits
        self._reviewed: set[tuple[Case, EditSet, EditSet, bool]] = set()
        self._under_review: EditSet = 0
        self._deferred: set[Case] = set()
        """What solves these may have been under review, so each waits for a turn alone."""

    def is_due(self, case: Case) -> bool:
        own = case.own & self._edits.live
        if not own or (self._under_review and case in self._deferred):
            return False
        in_doubt = own if self._lab.is_solved(case) else own & ~self._edits.proven
        return bool(in_doubt) and self._state(case) not in self._reviewed

    async def review(self, case: Case) -> None:
        own = case.own & self._edits.live
        # Two edits that say the same must not each be dropped for the other's sake.
        alone, self._under_review = not self._under_review, self._under_review | own
        others = self._edits.closed(self._edits.live & ~self._under_review)
        try:
            if await self._solves(case, others):
                await self._drop_covered(case, own, others)
            elif self._lab.is_solved(case) and not alone:
                self._deferred.add(case)
                return
            else:
                await self._drop_surplus(case, own, others)
        finally:
            self._under_review &= ~own
        self._reviewed.add(self._state(case))

    def wants_another(self, case: Case) -> bool:
        """Whether its edit may be a memorized answer, which a general lesson could replace."""
        own = case.own & self._edits.live
        alone = 0 < own.bit_count() < _HEDGE and not own & self._edits.proven
        settled = case.exhausted or self._lab.is_solved(case) or case.blamed & self._edits.live
        return alone and not settled and case.second_thoughts < _SECOND_THOUGHTS

    async def _drop_covered(self, case: Case, own: EditSet, others: EditSet) -> None:
        case.exhausted = True
        self._lab.drop_own(case, own, "redundant", "its task is solved without it")
        for edit in self._edits.among(own & self._edits.live):
            judged_fairly = not (edit.compound or self._edits.pardoned)
            if judged_fairly and await self._others_do_its_work(edit, others) and not edit.dropped:
                self._lab.drop(edit, "redundant", "the tasks that it fixed are solved without it")

    async def _others_do_its_work(self, edit: Edit, others: EditSet) -> bool:
        lab = self._lab
        for witness in (lab.cases[name] for name in [*edit.fixed][-_WITNESSES:]):
            if not await self._solves(witness, others, lead=1):
                return False
        return True

    async def _drop_surplus(self, case: Case, own: EditSet, others: EditSet) -> None:
        lab, edits = self._lab, self._edits
        keep = _HEDGE if case.second_thoughts else 1
        if case.blamed & others and await self._solves(case, others & ~case.blamed):
            lab.drop_own(case, own, "redundant", "its task failed only through another edit")
        elif own & edits.proven:
            lab.drop_own(case, own, "redundant", "a proven edit solves the same task")
        elif later := sum(edit.bit for edit in edits.among(own)[keep:]):
            lab.drop_own(case, later, "redundant", "an earlier edit solves the same task")
        elif not await self._repeats(case, own):
            lab.drop_own(case, own, "useless", "its first success did not repeat")

    async def _solves(self, case: Case, edits: EditSet, lead: int = 0) -> bool:
        for _ in range(3 * _LEAD):
            lead += 1 if await self._passes(case, edits) else -1
            if abs(lead) == _LEAD:
                break
        return lead > 0

    async def _repeats(self, case: Case, own: EditSet) -> bool:
        """Whether its edits solve it again: among all the others, the older ones, or none."""
        live = self._edits.live
        for others in (live, live & (own & -own) - 1, 0):
            if await self._passes(case, others | own, keep=own):
                return True
        return False

    async def _passes(self, case: Case, edits: EditSet, keep: EditSet = 0) -> bool:
        rollout = await self._lab.attempt(case, self._lab.unseen(case, edits, keep))
        return rollout.reward >= self._lab.run.solved_threshold

    def _state(self, case: Case) -> tuple[Case, EditSet, EditSet, bool]:
        return case, case.own & self._edits.live, case.blamed, self._lab.is_solved(case)
