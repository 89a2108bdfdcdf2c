"""Finds the edits that have broken or fixed a task all along, by leaving edits out."""

from __future__ import annotations

from collections.abc import Iterator

from agentdescent_credit._traced.bisection import Bisection
from agentdescent_credit._traced.cases import Case
from agentdescent_credit._traced.edits import EditSet, members
from agentdescent_credit._traced.lab import Lab

_RENEWAL = 1.3
_SEED_WORTH, _HALF_POWER = 4, 8
"""In proven edits: what the seed is worth, and how many give a probe half of its power."""
_HIDDEN, _SOME_HARM = 3.0, 0.008
"""Hidden harm counts up to so many times over, and once where the usual edit does this much."""
_MOST_PASSES_FOR_A_FAILURE = 3.0
_PARTS, _SHUFFLES = 3, 2


class Prober:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._edits = lab, lab.edits

    def doubtful(self, case: Case) -> EditSet:
        """The unproven edits that a probe of this task would leave out."""
        return self._lab.working_set(case) & case.edits & ~self._edits.proven & ~case.left_out

    def worth(self, case: Case) -> float:
        """The chance that a probe exposes harm, weighed up as no audit would ever find it."""
        if not (suspects := self.doubtful(case) & case.suspects & ~case.harmless):
            return 0.0
        hidden = min(_HIDDEN, self._edits.harm.usual_large_rate / _SOME_HARM)
        return hidden * self._weight_of_a_probe * self._edits.risk(suspects)

    @property
    def _weight_of_a_probe(self) -> float:
        """It shows a victim only if the edits that the task needs are proven, or it needs none."""
        trusted = (self._edits.proven & self._edits.live).bit_count() + _SEED_WORTH
        return trusted / (trusted + _HALF_POWER) * self._weight_of_a_failure

    @property
    def _weight_of_a_failure(self) -> float:
        """An edit's victims hide among the failures, so clearing one speaks for several passes."""
        passing = self._lab.passing.share
        return min(_MOST_PASSES_FOR_A_FAILURE, passing / (1 - passing))

    async def probe(self, case: Case) -> None:
        """Leave out all the unproven edits at once."""
        doubtful = self.doubtful(case)
        if search := await self._leave_out(case, doubtful):
            doubtful = doubtful if search.culprit is None else search.suspect
        elif case.score < self._lab.margin:
            self._clear(case, doubtful, self._weight_of_a_probe)
        case.left_out |= doubtful
        case.probed_under = (case.edits & self._edits.proven).bit_count()

    def renew(self, case: Case) -> None:
        """A probe also takes away sound edits that are not yet proven, so early ones say little."""
        proven = (case.edits & self._edits.proven).bit_count()
        if case.score < self._lab.margin and proven > _RENEWAL * case.probed_under + 1:
            case.harmless &= ~case.left_out
            case.left_out = 0

    def wants_combing(self, case: Case) -> bool:
        explained = (case.blamed | case.own & self._edits.proven) & self._edits.live
        return case.score < self._lab.margin and not case.combed and not explained

    async def comb(self, case: Case) -> None:
        """Leave out one part after another, proven or not, until a failing task passes."""
        case.combed = True
        for part in self._parts(case):
            if not case.runs[self._edits.closed(case.edits & ~part)]:
                search = await self._leave_out(case, part)
                if search and not search.flip_was_noise:
                    break
        self._clear(case, case.edits & ~case.blamed, self._weight_of_a_failure)

    def _clear(self, case: Case, edits: EditSet, weight: float) -> None:
        """A failing task fails without these too, which speaks for those that it began under."""
        self._edits.harm.spared(members(edits & case.suspects & ~case.harmless), weight)
        case.harmless |= edits

    def _parts(self, case: Case) -> Iterator[EditSet]:
        present = self._edits.among(case.edits & self._edits.live)
        yield sum(edit.bit for edit in present if edit.broke)
        yield case.edits & ~self._edits.proven
        for _ in range(_SHUFFLES):
            self._lab.run.rng.shuffle(present)
            for start in range(_PARTS):
                yield sum(edit.bit for edit in present[start::_PARTS])

    async def _leave_out(self, case: Case, part: EditSet) -> Bisection | None:
        """The search for the cause, if the score changes."""
        edits = self._edits.closed(case.edits & ~part)
        rollout = await self._lab.attempt(case, edits)
        if not self._lab.differs(case, rollout):
            return None
        search = await self._lab.trace(case, edits, rollout, thorough=True)
        if search.start_was_noise:
            case.believe(case.edits, rollout)
        return search
