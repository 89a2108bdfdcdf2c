"""Fills the slots that a gate's stragglers leave idle, with the calls of the gates to come.

By the time that a gate has only stragglers left, its verdict is nearly certain, and so is the
candidate that the next cards will make. Their calls are sent early, and the real `step()` finds
them in the cache. A wrong guess costs those calls, and can never change a decision.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from attrs import Factory, define

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import StaleAction
from agentdescent._contracts.edits import EvidenceCard, fuse_diffs
from agentdescent._contracts.errors import ProposalRefused, SearchEnded
from agentdescent._door.futures import Future
from agentdescent._engine.calls import Calls
from agentdescent._engine.run import EngineRun
from agentdescent._pipeline.aggregator import Aggregator


class _Trial:
    """An artifact's held-out scores, as far as they are known."""

    def __init__(self, artifact: Artifact, size: int) -> None:
        self.artifact = artifact
        self.scores = np.full(size, np.nan)
        self.unsent = size

    def gain_over(self, base: _Trial) -> int:
        return round(float(np.nansum(self.scores - base.scores)))


@define
class _Merge:
    """What a batch would come to on one head. Cards in `unchecked` are taken to survive."""

    base: _Trial
    cards: list[EvidenceCard]
    unchecked: list[EvidenceCard]
    trial: _Trial | None = None
    foreseeable: bool = True


@define
class Batch:
    """The cards for one step."""

    cards: list[EvidenceCard]
    merges: dict[tuple[str, int], _Merge] = Factory(dict)


class Lookahead:
    """It knows the pipeline only, and gives up on policies that keep surprising it."""

    def __init__(self, aggregator: Any, run: EngineRun, calls: Calls) -> None:
        self.waiting = 0
        """Batches whose gate has not begun."""
        self.unsent = 0
        """Calls left of the gate that is being sent."""
        self._aggregator, self._run, self._calls, self._door = aggregator, run, calls, calls.door
        self._credit = 2 if getattr(type(aggregator), "step", None) is Aggregator.step else 0
        self._head = self._new_trial(run.head())
        self._verdicts = {0: False, 1: True}

    @property
    def active(self) -> bool:
        return self._credit > 0

    @property
    def head_is_sent(self) -> bool:
        return not (self.active and self._head.unsent)

    def likely_head(self, batches: Sequence[Batch]) -> Artifact:
        """The head that the gates already sent will probably leave."""
        head = self._run.head()
        for merge in self._chain(batches):
            if merge.trial and not merge.trial.unsent and self._passes(merge):
                head = merge.trial.artifact
        return head

    def fill(self, batches: Sequence[Batch]) -> None:
        """Send the likeliest calls to come, until every slot has one."""
        self.waiting, self.unsent = sum(bool(batch.cards) for batch in batches), 0
        if not self.active:
            return
        with suppress(SearchEnded):
            self._send(self._head)
            for merge, batch in zip(self._chain(batches), batches, strict=False):
                self.waiting -= bool(batch.cards)
                self._check(merge)
                if merge.trial:
                    self._send(merge.trial)

    def learn(self, batch: Batch) -> None:
        """Hold the guess for a batch against what its step did."""
        head, merge = self._run.head(), self._merge_of(batch, self._head) if self.active else None
        if merge and (trial := merge.trial):
            gated = self._calls.known(trial.artifact, self._run.held_out[-1]) is not None
            self._credit = min(4, self._credit + (1 if gated else -1))
            if gated:
                self._send(trial)
                self._verdicts[trial.gain_over(merge.base)] = _same(trial.artifact, head)
            if _same(trial.artifact, head):
                self._head = trial
        if not _same(self._head.artifact, head):
            self._head = self._new_trial(head)

    def _chain(self, batches: Sequence[Batch]) -> Iterator[_Merge]:
        """The merges to come, up to the first whose gate is not wholly sent."""
        head = self._head
        for batch in batches if self.active else ():
            if head.unsent or not (merge := self._merge_of(batch, head)).foreseeable:
                return
            yield merge
            if merge.trial and merge.trial.unsent:
                return
            if merge.trial and self._passes(merge):
                head = merge.trial

    def _passes(self, merge: _Merge) -> bool:
        """As the gate decided on the nearest gain so far."""
        gain = merge.trial.gain_over(merge.base) if merge.trial else 0
        return self._verdicts[min(self._verdicts, key=lambda known: abs(known - gain))]

    def _merge_of(self, batch: Batch, base: _Trial) -> _Merge:
        head, pipeline = base.artifact, self._aggregator
        if (key := (head.fingerprint, head.version)) not in batch.merges:
            actions = [
                (c, pipeline._staleness(head, c)) for c in pipeline._dedupe(head, batch.cards)
            ]
            kept = [card for card, action in actions if action != StaleAction.DISCARD]
            stale = [card for card, action in actions if action == StaleAction.REBASE]
            batch.merges[key] = _Merge(base, kept, stale)
            self._unite(batch.merges[key])
        return batch.merges[key]

    def _unite(self, merge: _Merge) -> None:
        merge.trial = None
        if diffs := [card.diff for card in merge.cards]:
            union = fuse_diffs(diffs)
            merge.foreseeable = not any(diff.contradicts(union) for diff in diffs)
            with suppress(ProposalRefused):
                (candidate := merge.base.artifact.apply(union)).validate()
                merge.trial = self._new_trial(candidate) if merge.foreseeable else None

    def _check(self, merge: _Merge) -> None:
        """Run a merge's rebase checks together. The pipeline would run them one by one."""
        head = merge.base.artifact

        async def check(card: EvidenceCard) -> None:
            pair = (
                self._calls.rewards(a, card.trajectory_refs) for a in (head.apply(card.diff), head)
            )
            after, before = await self._run.gather(pair)
            if sum(after) < sum(before):
                merge.cards = [other for other in merge.cards if other is not card]
                self._unite(merge)

        if self._affords(len(self._run.held_out) + 2 * len(merge.unchecked)):
            while merge.unchecked:
                self._door.scheduler.spawn(check(merge.unchecked.pop()), at_once=True)

    def _send(self, trial: _Trial) -> None:
        door, tasks = self._door, self._run.held_out
        while trial.unsent:
            index = len(tasks) - trial.unsent
            if not self._calls.begun(trial.artifact, tasks[index]) and (
                door.outstanding > door.terms["slots"] or not self._affords(trial.unsent)
            ):
                self.unsent = trial.unsent
                return
            trial.unsent -= 1
            reward = self._calls.rewards(trial.artifact, [tasks[index]])
            reward.when_done(partial(_note, trial, index, reward))

    def _affords(self, rollouts: int) -> bool:
        return self._door.rollouts_left >= self._door.forecast.with_room(rollouts)

    def _new_trial(self, artifact: Artifact) -> _Trial:
        return _Trial(artifact, len(self._run.held_out))


def _note(trial: _Trial, index: int, reward: Future[list[float]]) -> None:
    if not reward.error:
        trial.scores[index] = reward.result()[0]


def _same(one: Artifact, other: Artifact) -> bool:
    return one.fingerprint == other.fingerprint and one.version == other.version
