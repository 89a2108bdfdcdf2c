"""Fills the slots that a gate's stragglers leave idle, with the calls of the gates to come.

By the time that a gate has only stragglers left, its verdict is nearly certain, and the aggregator
can preview the candidate that the next cards will make. Those calls are sent early, and the real
`step()` finds them in the cache. A wrong guess costs those calls, and can never change a decision.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from attrs import Factory, define

from agentdescent._abilities.lookup import declared
from agentdescent._abilities.optimizers import SupportsPreview
from agentdescent._calls.scheduler import Future
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import MergePreview
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.errors import SearchEnded
from agentdescent._contracts.tasks import Task
from agentdescent._engine.run import EngineRun
from agentdescent._engine.runtime import Runtime

_FIRST_TRUST, _MOST_TRUST = 2, 4
"""Trust rises by one with each right preview and falls with each wrong one. At 0, prefetch ends."""
_NOTHING = MergePreview(None)


class _Scores:
    """An artifact's held-out scores, as far as they are known."""

    def __init__(self, artifact: Artifact, tasks: Sequence[Task]) -> None:
        self.artifact, self.tasks = artifact, tasks
        self.values = np.full(len(tasks), np.nan)
        self.unsent = len(tasks)

    def gain_over(self, base: _Scores) -> int:
        return round(float(np.nansum(self.values - base.values)))


@define
class _Merge:
    """What a batch would come to on one head. Cards in `unchecked` are taken to survive."""

    base: _Scores
    cards: list[EvidenceCard]
    unchecked: list[EvidenceCard] = Factory(list)
    candidate: _Scores | None = None
    previewed: bool = True


@define
class Batch:
    """The cards for one step."""

    cards: list[EvidenceCard]
    merges: dict[tuple[str, int, int], _Merge] = Factory(dict)


class Prefetcher:
    def __init__(self, aggregator: Any, run: EngineRun, runtime: Runtime) -> None:
        self.waiting = 0
        """Batches whose gate has not begun."""
        self.unsent = 0
        """Calls left of the gate that is being sent."""
        self._preview = declared(aggregator, SupportsPreview)
        self._run, self._runtime, self._broker = run, runtime, runtime.broker
        self._trust = _FIRST_TRUST if self._preview else 0
        self._head = _Scores(run.head(), run.held_out)
        self._verdicts = {0: False, 1: True}
        """Whether the gate passed a candidate that gained this many tasks."""

    @property
    def active(self) -> bool:
        return self._trust > 0

    @property
    def head_is_sent(self) -> bool:
        return not (self.active and self._head.unsent)

    def likely_head(self, batches: Sequence[Batch]) -> Artifact:
        """The head that the gates already sent will probably leave."""
        head = self._run.head()
        for merge in self._chain(batches):
            if merge.candidate and not merge.candidate.unsent and self._passes(merge):
                head = merge.candidate.artifact
        return head

    def fill(self, batches: Sequence[Batch]) -> None:
        """Send the likeliest calls to come, until every slot has one."""
        self.waiting, self.unsent = sum(bool(batch.cards) for batch in batches), 0
        if not self.active:
            return
        if self._head.tasks is not self._run.held_out:  # some were left out with the seed
            self._head = _Scores(self._head.artifact, self._run.held_out)
        with suppress(SearchEnded):
            self._send(self._head)
            for merge, batch in zip(self._chain(batches), batches, strict=False):
                self.waiting -= bool(batch.cards)
                self._recheck(merge)
                if merge.candidate:
                    self._send(merge.candidate)

    def learn(self, batch: Batch) -> None:
        """Compare the guess for a batch with what its step did."""
        head, merge = self._run.head(), self._merge_of(batch, self._head) if self.active else None
        if merge and (candidate := merge.candidate):
            gated = self._run.known(candidate.artifact, self._run.held_out[-1]) is not None
            self._trust = min(_MOST_TRUST, self._trust + (1 if gated else -1))
            if gated:
                self._send(candidate)
                self._verdicts[candidate.gain_over(merge.base)] = _same(candidate.artifact, head)
            if _same(candidate.artifact, head):
                self._head = candidate
        if not _same(self._head.artifact, head):
            self._head = _Scores(head, self._run.held_out)

    def _chain(self, batches: Sequence[Batch]) -> Iterator[_Merge]:
        """The merges to come, up to the first whose gate is not wholly sent."""
        head = self._head
        for batch in batches if self.active else ():
            if head.unsent or not (merge := self._merge_of(batch, head)).previewed:
                return
            yield merge
            if merge.candidate and merge.candidate.unsent:
                return
            if merge.candidate and self._passes(merge):
                head = merge.candidate

    def _passes(self, merge: _Merge) -> bool:
        """Guess the verdict from the gate's own on the nearest gain so far."""
        gain = merge.candidate.gain_over(merge.base) if merge.candidate else 0
        return self._verdicts[min(self._verdicts, key=lambda known: abs(known - gain))]

    def _merge_of(self, batch: Batch, base: _Scores) -> _Merge:
        key = (base.artifact.fingerprint, base.artifact.version, len(base.tasks))
        if key not in batch.merges:
            merge = batch.merges[key] = _Merge(base, batch.cards)
            merge.unchecked = self._ask_for_preview(merge)
        return batch.merges[key]

    def _ask_for_preview(self, merge: _Merge) -> list[EvidenceCard]:
        """Set a merge's candidate, and return the cards that will be run again first."""
        preview = self._preview(merge.base.artifact, merge.cards) if merge.cards else _NOTHING
        candidate = preview.candidate if preview else None
        merge.previewed = preview is not None
        merge.candidate = None if candidate is None else _Scores(candidate, merge.base.tasks)
        return list(preview.rechecked) if preview else []

    def _recheck(self, merge: _Merge) -> None:
        """Run stale cards on their own tasks all together. A step would run them one by one."""
        head, rollouts = merge.base.artifact, self._runtime.rollouts

        async def check(card: EvidenceCard) -> None:
            pair = (
                rollouts.rewards(a, card.trajectory_refs) for a in (head.apply(card.diff), head)
            )
            after, before = await self._run.gather(pair)
            if sum(after) < sum(before):
                merge.cards = [other for other in merge.cards if other.diff.ops != card.diff.ops]
                self._ask_for_preview(merge)

        if self._affords(len(self._run.held_out) + 2 * len(merge.unchecked)):
            while merge.unchecked:
                self._broker.scheduler.spawn(check(merge.unchecked.pop()), at_once=True)

    def _send(self, scores: _Scores) -> None:
        broker, rollouts = self._broker, self._runtime.rollouts
        while scores.unsent:
            index = len(scores.tasks) - scores.unsent
            if not rollouts.begun(scores.artifact, scores.tasks[index]) and (
                broker.outstanding > broker.terms["slots"] or not self._affords(scores.unsent)
            ):
                self.unsent = scores.unsent
                return
            scores.unsent -= 1
            reward = rollouts.rewards(scores.artifact, [scores.tasks[index]])
            reward.when_done(partial(_note, scores, index, reward))

    def _affords(self, rollouts: int) -> bool:
        return self._broker.rollouts_left >= self._runtime.forecast.with_room(rollouts)


def _note(scores: _Scores, index: int, reward: Future[list[float]]) -> None:
    if not reward.error:
        scores.values[index] = reward.result()[0]


def _same(one: Artifact, other: Artifact) -> bool:
    return one.fingerprint == other.fingerprint and one.version == other.version
