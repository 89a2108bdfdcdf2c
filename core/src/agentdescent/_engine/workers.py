"""The engine's own workers: sample a task, solve it, and turn a failure into a card."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from statistics import fmean

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.errors import ContractError, SearchEnded, Unmeasured
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._door.door import Door
from agentdescent._engine.blueprint import Blueprint
from agentdescent._engine.run import EngineRun
from agentdescent._pipeline.group_advantage import GroupAdvantage


class Workers:
    """They work in crews, each of which pools its failures in one proposer call."""

    def __init__(self, blueprint: Blueprint, run: EngineRun, door: Door) -> None:
        settings, size = blueprint.settings, blueprint.crew_size
        count = settings.n_workers
        self.sampled = 0
        self._run, self._door, self._settings = run, door, settings
        self._sampler = blueprint.seating.policies["task_sampler"]
        self._shards = [{task.id: task for task in run.train[i::count]} for i in range(count)]
        self._crews = [range(count)[start : start + size] for start in range(0, count, size)]
        self._turns: Counter[int] = Counter()
        self._extra_rollouts = blueprint.seating.extra_rollouts
        self._advantage = GroupAdvantage()

    @property
    def crews(self) -> int:
        return len(self._crews)

    @property
    def gate_size(self) -> int:
        """The rollouts to budget for one candidate's gate."""
        return self._door.forecast.with_room(len(self._run.held_out)) + self._extra_rollouts

    async def work(self, crew: int, head: Artifact) -> list[EvidenceCard]:
        """One crew's turn. It comes back empty if the budget or the service fails it."""
        try:
            return await self._cards(crew, head)
        except (SearchEnded, Unmeasured):  # the door has noted either
            return []

    async def _cards(self, crew: int, head: Artifact) -> list[EvidenceCard]:
        run, turn = self._run, self._turns[crew]
        self._turns[crew] += 1
        tasks = [task for worker in self._crews[crew] if (task := self._pick(worker, turn))]
        self._leave_room_for_the_gate(2 * len(tasks) + 1)
        rollouts = await run.rollouts(head, tasks)
        advantages = {rollout.task.id: self._observe(head, rollout) for rollout in rollouts}
        failed = [rollout for rollout in rollouts if rollout.reward < run.solved_threshold]
        if not failed:
            return []
        self._leave_room_for_the_gate(1)
        cards = await run.propose(head, failed)
        for card in cards:
            card.diff.author = f"worker-{crew}"
            card.advantage = advantages[card.trajectory_refs[0].id]
        if self._settings.self_verify:
            await run.gather(self._verify(head, card, failed) for card in cards)
        return cards

    def _pick(self, worker: int, turn: int) -> Task | None:
        shard = self._shards[(worker + turn) % len(self._shards)]
        limit = self._settings.max_rollouts
        if limit and self.sampled >= limit and not self._door.replaying:
            self._door.refuse("max_rollouts")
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
        group = self._advantage.key(head.version, rollout.task.meta.get("cluster") or "")
        return self._advantage.observe(group, rollout.reward)

    async def _verify(self, head: Artifact, card: EvidenceCard, failed: list[Rollout]) -> None:
        with suppress(SearchEnded, Unmeasured):  # the card is paid for, and worth having unverified
            self._leave_room_for_the_gate(len(card.trajectory_refs))
            after = await self._run.rollouts(head.apply(card.diff), card.trajectory_refs)
            before = [r.reward for r in failed if r.task in card.trajectory_refs]
            card.before_after_delta = fmean(r.reward for r in after) - fmean(before)

    def _leave_room_for_the_gate(self, rollouts: int) -> None:
        self._door.require(self.gate_size + rollouts)
