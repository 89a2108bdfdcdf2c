"""Finds the edits that break a constraint, so that the others can be kept."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean
from typing import Protocol

from agentdescent import Artifact, Run, SearchEnded, Task, Unmeasured, Violation

CUT_SHORT = "no budget was left to find the edit that breaks a constraint"

_WITNESSES = 6
"""The search runs only the tasks on which the metric is worst, and at most this many."""
_USUAL_STEPS, _ROUNDS_RESERVED, _MOST_RESERVED = 4, 2, 0.3
_LEAST_SLACK = 0.25
"""A smaller share of the harm cannot be told from noise on a few tasks."""
_MOST_PARDONS = 3


class EditSets(Protocol):
    """A search's edits, by their numbers."""

    def wanted(self) -> list[int]:
        """The set that the search would commit now, best first."""

    def needs(self, edit: int) -> Sequence[int]: ...

    def build(self, edits: Sequence[int]) -> tuple[list[int], Artifact]:
        """Those of the edits that can stand together, and their artifact."""

    def bar(self, reasons: dict[int, str]) -> None:
        """Leave these edits out for the rest of the run."""


def reserve_for_culprits(run: Run, budget: float) -> int:
    """The rollouts to keep beyond a first check, for two searches and a check after each."""
    tasks = len(run.held_out)
    search = min(_WITNESSES, tasks) * _USUAL_STEPS
    spare = max(0, budget - 2 * tasks)  # scoring the seed and the result comes first
    # A reserve that cannot pay for one short search and its check would be of no use.
    most = max(_MOST_RESERVED * spare, min(tasks + search / 2, spare / 2))
    return int(min(_ROUNDS_RESERVED * (search + tasks), most)) * run.constrained


class Sieve:
    """`cut_short` says that the last set left out edits which were never shown to be at fault."""

    def __init__(self, run: Run, sets: EditSets) -> None:
        self._run, self._sets = run, sets
        self._sifted: set[frozenset[int]] = {frozenset()}
        self.cut_short = False

    def is_due(self) -> bool:
        """Whether the wanted set is new, and the budget covers its check."""
        if not self._run.constrained or not self._can_pay(checks=1):
            return False
        return frozenset(self._sets.wanted()) not in self._sifted

    async def passing_set(self) -> list[int]:
        """As much of the wanted set as has been seen to meet the constraints."""
        kept, any_barred = await self._sift(self._sets.wanted())
        # Edits that a barred one made needless may be wanted now.
        with suppress(SearchEnded, Unmeasured):
            while any_barred and self._can_pay(checks=2):
                wider, any_barred = await self._sift(self._sets.wanted())
                kept = kept if self.cut_short else wider
        return kept

    async def _sift(self, wanted: list[int]) -> tuple[list[int], bool]:
        self._sifted.add(frozenset(wanted))
        self.cut_short = False
        needs = self._sets.needs
        ranked = [*dict.fromkeys(each for edit in wanted for each in (*needs(edit), edit))]
        kept, blamed = self._valid(ranked), dict[int, str]()
        try:
            while violation := await self._violation(kept):
                kept = await self._without_culprits(kept, violation, blamed)
            # Only the last removal is known to have been needed.
            for edit in sorted([*blamed][:-1], key=ranked.index)[:_MOST_PARDONS]:
                if wider := await self._pardoned(edit, kept, ranked, blamed):
                    kept = wider
                    del blamed[edit]
        finally:
            if blamed:
                self._sets.bar(blamed)
        return kept, bool(blamed)

    async def _without_culprits(
        self, kept: list[int], violation: Violation, blamed: dict[int, str]
    ) -> list[int]:
        # A search on fewer tasks is worth more than one that the budget cuts short.
        witnesses = max(1, int(min(_WITNESSES, self._spare(checks=1) / len(kept).bit_length())))
        harm = await _Harm.of(self._run, violation, self._sets.build(kept)[1], witnesses)
        allowed, share = _slack(violation), 1.0
        while kept and share > allowed:
            # The first `low` edits stay under the bar, and the first `high` do not.
            low, high, bar = 0, len(kept), max(allowed, share / 2)
            while high - low > 1:
                if not self._can_pay(checks=1, more=harm.rollouts):
                    self.cut_short = True
                    return self._valid(kept[:low])
                middle = (low + high) // 2
                over = await harm.share(self._sets.build(kept[:middle])[1]) > bar
                low, high = (low, middle) if over else (middle, high)
            blamed[kept[low]] = f"with it, {violation.reason}"
            kept = self._valid(kept[:low] + kept[high:])
            if not self._can_pay(checks=1, more=harm.rollouts):
                break
            share = await harm.share(self._sets.build(kept)[1])
        return kept

    async def _pardoned(
        self, edit: int, kept: list[int], ranked: list[int], blamed: dict[int, str]
    ) -> list[int] | None:
        """The set with this edit and those that rest on it, if that passes too."""
        back = {edit, *(e for e in ranked if e not in blamed and edit in self._sets.needs(e))}
        wider = self._valid([e for e in ranked if e in back or e in kept])
        with suppress(SearchEnded, Unmeasured):
            if edit in wider and self._can_pay(checks=1) and not await self._violation(wider):
                return wider
        return None

    async def _violation(self, edits: list[int]) -> Violation | None:
        artifact = self._sets.build(edits)[1]
        with suppress(Unmeasured):
            return await self._run.violation(artifact)
        # The whole result rests on this, so what failed is asked for once more.
        return await self._run.violation(artifact)

    def _valid(self, edits: list[int]) -> list[int]:
        built = set(self._sets.build(edits)[0])
        return [edit for edit in edits if edit in built]

    def _can_pay(self, checks: int, more: int | None = None) -> bool:
        """Work that takes no rollout, as `more=0` says, is always paid for."""
        return more == 0 or self._spare(checks) >= (more or 0)

    def _spare(self, checks: int) -> float:
        """The rollouts that would be left after this many full checks."""
        run = self._run
        check = math.ceil(len(run.held_out) * 1.02)  # the engine wants room for a few failures
        return run.calls_left / run.calls_per_rollout - checks * check


class _Harm:
    """How much worse than the seed an artifact is, on the tasks where a set was at its worst."""

    def __init__(self, run: Run, violation: Violation) -> None:
        self._run, self._violation = run, violation
        self._witnesses: list[Task] = []
        self._whole = 0.0

    @classmethod
    async def of(cls, run: Run, violation: Violation, artifact: Artifact, witnesses: int) -> _Harm:
        harm, tasks = cls(run, violation), list(run.held_out)
        if violation.metric != "chars":
            tasks = [t for t in tasks if run.known(artifact, t) and run.known(run.seed, t)]
        by_task = zip(await harm._by_task(artifact, tasks), tasks, strict=True)
        worst = sorted((pair for pair in by_task if pair[0] > 0), key=lambda pair: -pair[0])
        harm._witnesses = [task for _, task in worst[:witnesses]]
        harm._whole = fmean([amount for amount, _ in worst[:witnesses]] or [0.0])
        return harm

    @property
    def rollouts(self) -> int:
        """What one `share` takes."""
        return 0 if self._violation.metric == "chars" else len(self._witnesses)

    async def share(self, artifact: Artifact) -> float:
        """Of the harm that the whole set did."""
        if not self._witnesses:
            return 0.0
        return fmean(await self._by_task(artifact, self._witnesses)) / self._whole

    async def _by_task(self, artifact: Artifact, tasks: list[Task]) -> list[float]:
        run, violation = self._run, self._violation

        async def on(task: Task) -> float:
            try:
                (old,) = await run.metric(violation.metric, run.seed, [task])
                (new,) = await run.metric(violation.metric, artifact, [task])
            except Unmeasured:
                return 0.0
            if violation.value is None or violation.bound is None:
                return float(old is not None and new is None)
            if old is None or new is None:
                return 0.0
            return new - old if violation.value > violation.bound else old - new

        return await run.gather(map(on, tasks))


def _slack(violation: Violation) -> float:
    """The share of a set's harm that the bound allows, or a half where it allows almost none."""
    value, seed, bound = violation.value, violation.seed, violation.bound
    if value is None or seed is None or bound is None or value == seed:
        return 0.5
    share = (bound - seed) / (value - seed)
    least = 0 if violation.metric == "chars" else _LEAST_SLACK
    return share if least <= share < 1 else 0.5
