"""Runs a task under a set of edits, and turns any change in its score into evidence."""

from __future__ import annotations

from collections import deque
from statistics import median

import numpy as np

from agentdescent import Diff, Rollout, Run, Task
from agentdescent_credit._traced.bisection import Bisection
from agentdescent_credit._traced.cases import Case
from agentdescent_credit._traced.edits import Edit, Edits, EditSet, members, within
from agentdescent_credit._traced.effects import Frequency, Vector
from agentdescent_credit._traced.searches import Searches

Drop = tuple[Diff, str, str]
"""A diff, and a word and a sentence that say why it went."""

_PROOFS = 8
"""Until so many edits are proven, each fix is traced: probes stand on them, and one victim could
otherwise sink an edit that many tasks need."""
_WORTH = 0.01
"""The expected change of score for which a flip is traced to its edit."""


class Lab:
    def __init__(self, run: Run, edits: Edits) -> None:
        self.run, self.edits = run, edits
        self.cases: dict[str, Case] = {}
        self.drops: list[Drop] = []
        """Since the last step."""
        self.orphans: list[Case] = []
        """Tasks whose own edit has gone."""
        self.margin = 0.5
        """The least change of score that counts: half of what an edit gains on its own task."""
        self._noted: dict[Case, float] = {}
        self._gains: deque[float] = deque(maxlen=31)
        self.searches = Searches(edits)
        self.noise = Frequency(0.05, 40)
        self.passing = Frequency(0.5, 2)
        self.rollouts = 0
        self._redundant: EditSet = 0

    def note_score(self, case: Case) -> None:
        """Keep `passing` at the mean of the tasks' latest scores."""
        self.passing.observe(case.score - self._noted.get(case, 0), case not in self._noted)
        self._noted[case] = case.score

    def note_gain(self, gain: float) -> None:
        self._gains.append(gain)
        self.margin = median(self._gains) / 2

    @property
    def rollouts_left(self) -> float:
        return self.run.calls_left / self.run.calls_per_rollout

    def is_solved(self, case: Case) -> bool:
        return case.score >= self.run.solved_threshold

    def working_set(self, case: Case) -> EditSet:
        """A task runs without its own edits, so a memorized answer earns nothing."""
        return self.edits.closed(self.edits.live & ~case.own)

    def risk_of_a_fall(self, case: Case) -> float:
        """That a task has a harmful edit still to meet, or needed one that was dropped as such."""
        edits = self.edits
        untested = self.working_set(case) & ~case.edits & ~case.harmless
        return edits.risk(untested) + edits.missed(case.edits & ~edits.live & ~self._redundant)

    async def meet(self, task: Task) -> Case:
        edits, self.rollouts = self.edits.live, self.rollouts + 1
        (rollout,) = await self.run.rollouts(self.edits.artifact(edits), [task])
        case = self.cases[task.id] = Case(task, rollout, edits, suspects=edits)
        case.runs[edits] += 1
        return case

    async def revisit(self, case: Case, thorough: bool = False) -> None:
        edits = self.working_set(case)
        rollout = await self.attempt(case, edits)
        if self.differs(case, rollout):
            if rollout.reward > case.score and not self.edits.are_benign:
                thorough |= self.edits.proven.bit_count() + self.searches.proofs < _PROOFS
            self._settle(case, edits, rollout, await self.trace(case, edits, rollout, thorough))
            return
        if case.score >= self.margin:
            self.edits.harm.spared(members(edits & ~case.edits & ~case.harmless))
            self.edits.help.spared(members(case.edits & ~edits & ~case.own))
            case.harmless |= edits
        else:
            self.edits.help.spared(members(edits & ~case.edits))
        case.believe(edits, rollout, case.votes + 1)

    def drop(self, edit: Edit, word: str, why: str) -> None:
        edits = self.edits
        self._redundant |= edit.bit * (word == "redundant")
        before, edits.live = edits.live, edits.closed(edits.live & ~edit.bit)
        for gone in edits.among(before & ~edits.live):
            gone.dropped = (word, why) if gone is edit else ("orphaned", "what it rewrote is gone")
            self.drops.append((gone.diff, *gone.dropped))
            self.orphans += [self.cases[name] for name in gone.own if name in self.cases]

    def drop_own(self, case: Case, own: EditSet, word: str, why: str) -> None:
        """Drop those of a task's own edits that nothing else speaks for."""
        if self.edits.pardoned:
            return
        for edit in self.edits.among(own & self.edits.live & ~self.edits.proven):
            if edit.own == (case.task.id,) and not edit.dropped:
                self.drop(edit, word, why)

    def revive(self, live: EditSet) -> None:
        """Widen the working set to this one."""
        for edit in self.edits.among(live & ~self.edits.live):
            edit.dropped = None
        self.edits.live = live
        self._redundant &= ~live

    async def attempt(self, case: Case, edits: EditSet) -> Rollout:
        sample, case.runs[edits] = case.runs[edits], case.runs[edits] + 1
        self.rollouts += 1
        (rollout,) = await self.run.rollouts(self.edits.artifact(edits), [case.task], sample=sample)
        return rollout

    def differs(self, case: Case, rollout: Rollout) -> bool:
        return abs(rollout.reward - case.score) >= self.margin

    async def trace(
        self, case: Case, end: EditSet, rollout: Rollout, thorough: bool = False
    ) -> Bisection:
        """Search for the edit behind a flip, while that is worth the calls, and weigh it."""
        edits, old, fell = self.edits, case.score, rollout.reward < case.score
        changes = members(case.edits ^ end)
        harms = within(changes, end) == fell  # it came and the score fell, or the reverse
        new = ~within(changes, case.blamed)

        def weights() -> Vector:
            breaking = np.where(new, edits.harm.outlook.rate[changes], 1.0)
            return np.where(harms, breaking, edits.help.outlook.rate[changes])

        search = Bisection(case.edits, end, weights(), min(0.3, self.noise.share), case.votes)
        # An untraced fall draws advice, and so one more edit that may do harm.
        patch = fell * edits.harm.usual_large_rate
        thorough |= patch > _WORTH
        with self.searches.including(search, harms):
            while not search.over and (thorough or self._worth(search, harms) + patch > _WORTH):
                tried = self.unseen(case, search.next_set(), keep=search.suspect)
                score = (await self.attempt(case, tried)).reward
                search.observe(tried, abs(score - rollout.reward) < abs(score - old))
                search.reweigh(weights())
        self.noise.observe(*search.surprises)
        cleared = search.had_no_effect(fell)
        edits.harm.suspected(
            changes[harms & new], search.chances[harms & new], cleared[harms & new]
        )
        edits.help.suspected(changes[~harms], search.chances[~harms], 1 - search.chances[~harms])
        if fell:
            known = search.before_the_culprit if search.culprit is not None else end
            case.harmless |= (known | search.suspect) & ~case.edits
        if search.culprit is not None:
            self._attribute(edits.all[search.culprit], case, harms[changes == search.culprit][0])
        return search

    def _worth(self, search: Bisection, harms: Vector) -> float:
        """The score that knowing the culprit should gain, by dropping, trusting or restoring it."""
        edits, changes = self.edits, search.changes
        harm, live = edits.harm.outlook, edits.mask(edits.live)
        damage = harm.large_square / harm.rate * live
        trust = np.where(live, harm.large_rate * ~edits.mask(edits.proven), edits.help.outlook.rate)
        return float(search.chances @ np.where(harms, damage[changes], trust[changes]))

    def unseen(self, case: Case, edits: EditSet, keep: EditSet = 0) -> EditSet:
        """The set, or one much like it if it has been run: a text may repeat its own accidents."""
        if not case.runs[edits := self.edits.closed(edits)]:
            return edits
        spares = self.edits.among(edits & ~keep)
        self.run.rng.shuffle(spares)
        spares.sort(key=lambda edit: len(edit.fixed))
        variants = (self.edits.closed(edits & ~spare.bit) for spare in spares)
        return next((variant for variant in variants if not case.runs[variant]), edits)

    def _attribute(self, edit: Edit, case: Case, broke: bool) -> None:
        edits = self.edits
        if broke:
            edit.broke[case.task.id] = None
            case.blamed |= edit.bit
            if not case.edits & self._redundant:  # or it may have passed through a twin, now gone
                self.drop_own(
                    case, case.own, "redundant", "its task failed only through another edit"
                )
        else:
            edits.credit(edit, case.task.id)
        if not edit.dropped and edits.is_harmful(edit):
            self.drop(edit, "harmful", "it broke more tasks than it fixed")
        elif edit.dropped and not broke and not edits.is_harmful(edit):
            self.revive(edits.with_revived(edits.live, [edit]))

    def _settle(self, case: Case, edits: EditSet, rollout: Rollout, search: Bisection) -> None:
        undone = 0 if search.culprit is None else 1 << search.culprit
        if search.flip_was_noise:
            case.believe(edits, case.rollout, case.votes)
        elif (edits ^ self.working_set(case)) & undone:
            case.believe(search.before_the_culprit, case.rollout, 2)
        else:
            case.believe(edits, rollout, 2 if search.over else 1)
