"""With calls to spare, asks again whether each unproven edit earns its place."""

from __future__ import annotations

from agentdescent_credit._cases import Case
from agentdescent_credit._edits import EditSet, members
from agentdescent_credit._lab import Lab

_LEAD = 2
"""A question is settled when one answer has come this many times more than the other."""
_SUBSETS, _LEFT_OUT = 12, 0.3
_SECOND_THOUGHTS = 4


class Reviewer:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._edits = lab, lab.edits
        self._reviewed: set[tuple[Case, EditSet]] = set()

    def due(self, case: Case) -> EditSet:
        """The task's own edits that nothing else speaks for, unless they have been reviewed."""
        own = self._unproven(case)
        return 0 if (case, own) in self._reviewed else own

    async def review(self, case: Case) -> None:
        own = self.due(case)
        others, first = self._edits.closed(self._edits.live & ~own), own & -own
        self._reviewed |= {(case, own), (case, first)}
        if await self._solves(case, others):
            self._drop(case, own, "redundant", "its task is solved without it")
        elif own != first:
            self._drop(case, own ^ first, "redundant", "an earlier edit solves the same task")
        elif await self._is_blocked(case, others):
            self._drop(case, own, "redundant", "its task failed only through another edit")
        elif not await self._solves(case, others | own, keep=own):
            self._drop(case, own, "useless", "its first success did not repeat")

    def wants_another(self, case: Case) -> bool:
        """Whether its edit may be a memorized answer, which a general lesson could replace."""
        alone = self._unproven(case) == case.own & self._edits.live != 0
        return alone and not case.exhausted and case.second_thoughts < _SECOND_THOUGHTS

    def _unproven(self, case: Case) -> EditSet:
        return case.own & self._edits.live & ~self._edits.proven

    async def _solves(self, case: Case, edits: EditSet, keep: EditSet = 0) -> bool:
        lead = 0
        for _ in range(3 * _LEAD):
            rollout = await self._lab.attempt(case, self._lab.unseen(case, edits, keep))
            lead += 1 if rollout.reward >= self._lab.run.solved_threshold else -1
            if abs(lead) == _LEAD:
                break
        return lead > 0

    async def _is_blocked(self, case: Case, others: EditSet) -> bool:
        """Whether some of the other edits solve the task, so that it lacks no lesson."""
        lab, rng = self._lab, self._lab.run.rng
        for _ in range(_SUBSETS):
            some = sum(1 << i for i in members(others).tolist() if rng.random() > _LEFT_OUT)
            rollout = await lab.attempt(case, lab.unseen(case, some))
            if rollout.reward >= lab.run.solved_threshold and await self._solves(case, some):
                return True
        return False

    def _drop(self, case: Case, own: EditSet, word: str, why: str) -> None:
        case.exhausted |= word == "redundant" and own == self._unproven(case)
        for edit in self._edits.among(own & self._edits.live & ~self._edits.proven):
            if edit.own == (case.task.id,) and not edit.dropped:
                self._lab.drop(edit, word, why)
