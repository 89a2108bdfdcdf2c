"""Asks for edits, and lets into the working set those that fix the tasks they were written for."""

from __future__ import annotations

import json
from collections.abc import Sequence
from math import fsum

from agentdescent import Diff, ProposalRefused, Rollout
from agentdescent_credit._traced.cases import Case
from agentdescent_credit._traced.edits import Edit, EditSet
from agentdescent_credit._traced.effects import Frequency
from agentdescent_credit._traced.lab import Drop, Lab

_ROUNDING = 1e-9
_PROMISE = 0.75
_ALWAYS_CHECK = 0.1
"""A check that changes this share of verdicts is always made; a rarer one, in proportion."""


class Trials:
    def __init__(self, lab: Lab) -> None:
        self.rejected: dict[str, Drop] = {}
        self._lab, self._run, self._edits = lab, lab.run, lab.edits
        self._tried: set[tuple[str, str]] = set()
        self._admitted: dict[str, Edit] = {}
        self._misses, self._rescues, self._overturns = (Frequency(0.3, 6) for _ in range(3))

    async def advise(self, cases: Sequence[Case]) -> None:
        edits = self._edits
        shown = edits.live
        for case in cases:
            shown &= ~case.own
            case.proposals += 1
        shown = edits.closed(shown)
        refused = [(diff, f"{word}: {why}") for diff, word, why in reversed(self.rejected.values())]
        refused[:0] = [(e.diff, ": ".join(e.dropped or ())) for e in edits.among(edits.barred)]
        failures = [case.rollout for case in cases]
        cards = await self._run.propose(edits.artifact(shown), failures, refused=refused)
        by_id = {case.task.id: case for case in cases}
        await self._run.gather(
            self._try(card.diff, shown, [by_id[task.id] for task in card.trajectory_refs])
            for card in cards
        )

    def admit(self, diff: Diff, shown: EditSet, own: tuple[str, ...] = ()) -> Edit | None:
        """Put an edit in the working set, merged with any that changed the same text meanwhile."""
        edits = self._edits
        try:
            edits.artifact(self._as_shown(edits.live, diff, shown)).apply(diff).validate()
        except ProposalRefused as refusal:
            self._reject(diff, refusal.cause, refusal.detail)
            return None
        # The fewer tasks it took to meet a failure, the commoner that kind of failure is.
        promise = _PROMISE / max(1, len(self._lab.cases))
        if not (edit := edits.add(diff, self._as_shown(edits.live, diff, shown), own, promise)):
            return None
        self._admitted[_name(diff)] = edit
        self.rejected.pop(_name(diff), None)
        if edits.touching(diff) != edit.bit and edits.valid(edits.live) != edits.live:
            self._lab.drop(edit, "superseded", "another edit changed the same text first")
            return None
        return edit

    async def _try(self, diff: Diff, shown: EditSet, cases: list[Case]) -> None:
        name, known = _name(diff), self._admitted.get(_name(diff))
        repeats = [case for case in cases if (name, case.task.id) in self._tried]
        self._tried.update((name, case.task.id) for case in cases)
        for case in repeats:
            case.exhausted = True
        if known and known.bit & self._edits.barred:
            return
        if len(repeats) == len(cases) or (known and known.broke) or self._outdated(diff, shown):
            return
        if self._edits.are_benign and not self._due(self._misses):
            self._take_on_trust(diff, shown, cases)
            return
        context, in_context = shown | self._edits.live, True
        for case in cases:
            context &= self._lab.working_set(case)
        context = self._as_shown(context, diff, shown)
        before = [case.rollout for case in cases]
        after = await self._rollouts(context, cases, diff)
        self._misses.observe(any(r.reward < self._run.solved_threshold for r in after))
        if _gain(before, after) > _ROUNDING:
            if any(case.edits != context for case in cases) and self._due(self._overturns):
                await self._run.gather(map(self._lab.revisit, cases))
                before = [case.rollout for case in cases]
                self._overturns.observe(_gain(before, after) <= _ROUNDING)
        elif context != (alone := context & self._edits.touching(diff)) and self._due(
            self._rescues
        ):
            before, after = await self._alone(alone, cases, diff)
            in_context = False
            self._rescues.observe(_gain(before, after) > _ROUNDING)
        if _gain(before, after) <= _ROUNDING:
            self._reject(diff, "useless", "it did not help the tasks that it was written for")
        elif not self._outdated(diff, shown):
            runs = list(zip(cases, before, after, strict=True))
            self._take(diff, shown, context if in_context else None, runs)

    async def _alone(
        self, parents: EditSet, cases: list[Case], diff: Diff
    ) -> tuple[list[Rollout], list[Rollout]]:
        """A second look with no other edit, as the rest may drown out one that is sound."""
        after = await self._rollouts(parents, cases, diff)
        if _gain([case.rollout for case in cases], after) <= _ROUNDING:
            return after, after
        return await self._rollouts(parents, cases), after

    def _take(
        self,
        diff: Diff,
        shown: EditSet,
        context: EditSet | None,
        runs: list[tuple[Case, Rollout, Rollout]],
    ) -> None:
        helped = [(case, old, new) for case, old, new in runs if new.reward > old.reward]
        if not (edit := self.admit(diff, shown, tuple(case.task.id for case, _, _ in helped))):
            return
        edit.compound = len(runs) > 1
        for case, old, new in helped:
            self._lab.note_gain(new.reward - old.reward)
            if new.reward >= self._run.solved_threshold:
                case.own |= edit.bit
            elif context is not None:  # it has more to gain, on top of this edit
                case.believe(context | edit.bit, new)
                case.left_out |= edit.bit
                case.proposals = 0

    def _take_on_trust(self, diff: Diff, shown: EditSet, cases: list[Case]) -> None:
        if edit := self.admit(diff, shown, tuple(case.task.id for case in cases)):
            edit.tried, edit.compound = False, len(cases) > 1
            for case in cases:
                case.own |= edit.bit

    def _outdated(self, diff: Diff, shown: EditSet) -> bool:
        """Whether it has been admitted meanwhile, or the text that it edits has gone."""
        live, known = self._edits.live, self._admitted.get(_name(diff))
        if known and known.bit & (shown ^ live):
            return True
        if gone := self._edits.touching(diff) & shown & ~live:
            self._reject(diff, "orphaned", "what it rewrote is gone")
        return bool(gone)

    def _as_shown(self, edits: EditSet, diff: Diff, shown: EditSet) -> EditSet:
        """The set without the changes to a diff's keys that its proposer did not see."""
        return self._edits.closed(edits & ~(self._edits.touching(diff) & ~shown))

    async def _rollouts(
        self, edits: EditSet, cases: list[Case], diff: Diff | None = None
    ) -> list[Rollout]:
        artifact = self._edits.artifact(self._edits.closed(edits))
        tasks = [case.task for case in cases]
        return await self._run.rollouts(artifact.apply(diff) if diff else artifact, tasks)

    def _due(self, check: Frequency) -> bool:
        return self._run.rng.random() * _ALWAYS_CHECK < check.share

    def _reject(self, diff: Diff, word: str, why: str) -> None:
        self._lab.drops.append((diff, word, why))
        if _name(diff) not in self._admitted:
            self.rejected[_name(diff)] = (diff, word, why)


def _gain(before: Sequence[Rollout], after: Sequence[Rollout]) -> float:
    return fsum(new.reward - old.reward for old, new in zip(before, after, strict=True))


def _name(diff: Diff) -> str:
    return json.dumps(diff.ops, sort_keys=True)
