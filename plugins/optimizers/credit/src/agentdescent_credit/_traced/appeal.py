"""Tries the dropped edits together, since judging them one by one can be too harsh.

Where every edit fixes a few tasks and breaks a few, as worked examples do, each is soon seen to
break one, and its fixes are rarely traced. They are then better all kept.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from agentdescent_credit._traced.cases import Case
from agentdescent_credit._traced.edits import Edit, EditSet
from agentdescent_credit._traced.lab import Lab

_LEAST_DROPPED = 4
_LEAST_FIXED = 3
"""A few tasks cannot show that the dropped edits are harmless, so they must be seen to help."""
_BATCH, _MOST_TASKS = 8, 200
_LOST, _ENOUGH, _WON = -4, -1, 6
"""In tasks fixed, less tasks broken."""


class Appeal:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._edits = lab, lab.edits
        self._next_at = _LEAST_DROPPED
        self._in_session = False

    def open(self) -> Callable[[], Awaitable[None]] | None:
        """Begin one, if twice as many edits have been dropped as at the last."""
        dropped = len(self._edits.all) - self._edits.live.bit_count()
        if self._in_session or self._edits.pardoned or dropped < self._next_at:
            return None
        self._next_at, self._in_session = 2 * dropped, True
        return self._hear

    async def _hear(self) -> None:
        lab, edits = self._lab, self._edits
        dropped = [edit for edit in edits.all if edit.dropped]
        try:
            votes = await self._votes(dropped)
        finally:
            self._in_session = False
        if sum(votes) >= _ENOUGH and votes.count(1) >= _LEAST_FIXED:
            everything = edits.with_revived(edits.live, dropped)
            edits.pardoned = everything & ~edits.live
            lab.revive(everything)

    async def _votes(self, dropped: list[Edit]) -> list[int]:
        lab, votes = self._lab, list[int]()
        revived = self._edits.with_revived(self._edits.live, dropped) & ~self._edits.live
        # The victims for which they were dropped were sought out, and are no fair sample.
        jury = [case for case in lab.cases.values() if not case.blamed & revived]
        jury = lab.run.rng.sample(jury, min(len(jury), _MOST_TASKS)) if revived else []
        while jury and _LOST < sum(votes) < _WON:
            batch, jury = jury[:_BATCH], jury[_BATCH:]
            votes += await lab.run.gather(self._vote(case, revived) for case in batch)
        return votes

    async def _vote(self, case: Case, revived: EditSet) -> int:
        lab, before, edits = self._lab, case.score, self._lab.working_set(case)
        after = (await lab.attempt(case, self._edits.closed(edits | revived & ~case.own))).reward
        if abs(after - before) >= lab.margin and edits != case.edits:
            before = (await lab.attempt(case, edits)).reward
        return int(after - before >= lab.margin) - int(before - after >= lab.margin)
