"""The engine's own workers: sample a task, solve it, and turn a failure into a card."""

from __future__ import annotations

import math
from collections import Counter
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.errors import ContractError, SearchEnded, Unmeasured
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._engine.run import EngineRun
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._pipeline.group_advantage import GroupAdvantage

_MOST_FOR_A_FAILURE = 10
"""Tasks to run for each failure that is wanted. Where failures are rarer, a batch goes unfilled."""


class _Failure(NamedTuple):
    rollout: Rollout
    advantage: float | None


class Workers:
    """They work in groups, each of which pools its failures in one proposer call.

    A turn is one task for each worker. If the caller set `proposal_batch`, a group goes on until
    it has that many failures.
    """

    def __init__(self, setup: Setup, run: EngineRun, runtime: Runtime) -> None:
        settings, size = setup.settings, setup.group_size
        count = settings.n_workers
        self._fills = settings.changed("proposal_batch") and run.proposer.batch_size > 1
        size = min(settings.proposal_batch, count) if self._fills else size
        self.sampled = 0
        self._run, self._proposer, self._settings = run, run.proposer, settings
        self._broker, self._forecast = runtime.broker, runtime.forecast
        self._sampler = setup.policies.built["task_sampler"]
        self._deal()
        self._groups = [range(count)[start : start + size] for start in range(0, count, size)]
        self._turns: Counter[int] = Counter()
        self._extra_rollouts = setup.policies.extra_rollouts
        self._advantage = GroupAdvantage()

    @property
    def groups(self) -> int:
        return len(self._groups)

    @property
    def round_size(self) -> int:
        """The calls to budget for a turn of every group: each task twice, and a proposal."""
        filled = self.groups * min(self._settings.proposal_batch, len(self._train))
        return 2 * (filled if self._fills else self._settings.n_workers) + self.groups

    @property
    def gate_size(self) -> int:
        """The rollouts to budget for one candidate's gate."""
        return self._forecast.with_room(len(self._run.held_out)) + self._extra_rollouts

    async def work(self, group: int, head: Artifact) -> list[EvidenceCard]:
        """One group's turn. It comes back empty if the budget or the service fails it."""
        if stored := self._stored(group, head):
            return stored
        return await self._cards(group, head, await self._failures(group, head))

    def work_together(self, head: Artifact) -> list[EvidenceCard]:
        """A turn of every group. For a reflector, they first trade failures to have like ones."""
        run, groups = self._run, range(self.groups)
        if not (self._proposer.reflects and self.groups > 1 and len(self._groups[0]) > 1):
            turns = run.gather(self.work(group, head) for group in groups).result()
            return [card for cards in turns for card in cards]
        stored = [self._stored(group, head) for group in groups]
        idle = [group for group in groups if not stored[group]]
        failed = run.gather(self._failures(group, head) for group in idle).result()
        alike = zip(idle, self._regrouped(failed), strict=True)
        turns = run.gather(self._cards(group, head, own) for group, own in alike).result()
        return [card for cards in stored + turns for card in cards]

    def _deal(self) -> None:
        self._train, count = self._run.train, self._settings.n_workers
        self._shards = [{task.id: task for task in self._train[i::count]} for i in range(count)]

    def _stored(self, group: int, head: Artifact) -> list[EvidenceCard]:
        return self._proposer.unjudged.take(head, len(self._groups[group]))

    async def _failures(self, group: int, head: Artifact) -> list[_Failure]:
        if not self._fills:
            return await self._sample(group, head)
        wanted, found = self._settings.proposal_batch, dict[str, _Failure]()
        most = min(len(self._train), _MOST_FOR_A_FAILURE * wanted)
        for _ in range(math.ceil(most / len(self._groups[group]))):
            sampled = await self._sample(group, head)
            found |= {failure.rollout.task.id: failure for failure in sampled}
            # One more turn must leave the calls to propose from these, and to verify the edits.
            needed = self.gate_size + len(found) + 3 * len(self._groups[group]) + 1
            if len(found) >= wanted or self._broker.decide(self._is_short_of, needed):
                break
        return list(found.values())[:wanted]

    def _is_short_of(self, rollouts: int) -> bool:
        return bool(self._broker.refused) or self._broker.rollouts_left < rollouts

    async def _sample(self, group: int, head: Artifact) -> list[_Failure]:
        run, turn = self._run, self._turns[group]
        if self._proposer.exhausted:
            return []
        self._turns[group] += 1
        if run.train is not self._train:
            self._deal()
        tasks = [task for worker in self._groups[group] if (task := self._pick(worker, turn))]
        try:
            self._leave_room_for_the_gate(2 * len(tasks) + 1)
            rollouts = await run.rollouts(head, tasks)
        except SearchEnded:  # the broker has noted it
            return []
        except Unmeasured:
            rollouts = [rollout for task in tasks if (rollout := run.known(head, task))]
        return [
            _Failure(rollout, advantage)
            for rollout, advantage in [(r, self._observe(head, r)) for r in rollouts]
            if rollout.reward < run.solved_threshold
        ]

    async def _cards(
        self, group: int, head: Artifact, failures: list[_Failure]
    ) -> list[EvidenceCard]:
        if not failures:
            return []
        run, failed = self._run, [failure.rollout for failure in failures]
        try:
            self._leave_room_for_the_gate(1)
            asking = self._proposer.propose(head, failed, (), with_near_failures=True)
            cards = await self._broker.scheduler.spawn(asking, at_once=True)
        except (SearchEnded, Unmeasured):  # the broker has noted either
            return []
        if self._proposer.exhausted:
            run.stop("converged")
        advantages = {failure.rollout.task.id: failure.advantage for failure in failures}
        for card in cards:
            card.diff.author = f"worker-{group}"
            card.advantage = advantages[card.trajectory_refs[0].id]
        if self._settings.self_verify:
            await run.gather(self._verify(head, card, failed) for card in cards)
        return cards

    def _regrouped(self, groups: list[list[_Failure]]) -> list[list[_Failure]]:
        """The same failures in groups of the same sizes, with like ones together."""
        left = {failure.rollout.task.id: failure for group in groups for failure in group}
        regrouped, neighbours = [], self._proposer.briefing.neighbours
        for group in groups:
            tasks = [failure.rollout.task for failure in left.values()]
            alike = neighbours.like_the_first(tasks) if group and tasks else []
            regrouped.append([left.pop(task.id) for task in alike[: len(group)]])
        return regrouped

    def _pick(self, worker: int, turn: int) -> Task | None:
        shard = self._shards[(worker + turn) % len(self._shards)]
        limit = self._settings.max_rollouts
        if self._broker.decide(lambda: limit and self.sampled >= limit):
            self._broker.refuse("max_rollouts")
            return None
        if not shard:
            return None
        picked = self._sampler.pick(list(shard), turn)
        if picked not in shard:
            raise ContractError(f"the sampler picked {picked!r}, which it was not offered")
        self.sampled += 1
        return shard[picked]

    def _observe(self, head: Artifact, rollout: Rollout) -> float | None:
        self._sampler.record(rollout.task.id, rollout.reward)
        peers = self._advantage.key(head.version, rollout.task.meta.get("cluster") or "")
        return self._advantage.observe(peers, rollout.reward)

    async def _verify(self, head: Artifact, card: EvidenceCard, failed: list[Rollout]) -> None:
        with suppress(SearchEnded, Unmeasured):  # the card is paid for, and worth having unverified
            self._leave_room_for_the_gate(len(card.trajectory_refs))
            after = await self._run.rollouts(head.apply(card.diff), card.trajectory_refs)
            ids = {task.id for task in card.trajectory_refs}
            before = [rollout.reward for rollout in failed if rollout.task.id in ids]
            card.before_after_delta = fmean(r.reward for r in after) - fmean(before)

    def _leave_room_for_the_gate(self, rollouts: int) -> None:
        self._broker.require(self.gate_size + rollouts)
