"""GEPA's loop: sample a parent from the frontier, mutate or merge, and gate on a minibatch."""

from collections.abc import Sequence
from functools import partial
from math import fsum

from attrs import define, field

from agentdescent import AcceptDecision, Artifact, ConfigError, EvidenceCard, Rollout, Run, Task
from agentdescent_gepa._merge import SUBSAMPLE, Merge, Merger, subsample
from agentdescent_gepa._prompts import reflection
from agentdescent_gepa._strategy import KEY, InstructionSlot, proposal_for
from agentdescent_pareto import ParetoFrontier, win_weights
from agentdescent_portkit import Member, Port, edited, epoch_batches, option, read_fenced, restated


@define(eq=False, slots=False)
class ParetoAggregator(Port):
    """GEPA: a pool of candidates, each a parent as often as it is the best on a held-out task.

    Args:
        minibatch_size: The training tasks that one reflection sees, and that its child must win.
        use_merge: Also unite candidates that improved different components.
        max_merge_invocations: Once this many merges are admitted, no further one falls due.
    """

    default_strategy = InstructionSlot
    default_iterations = 50
    batch_option = "minibatch_size"

    minibatch_size: int = option(3, least=1)
    use_merge: bool = option(False)
    max_merge_invocations: int = option(5, least=0)

    _batches: list[list[Task]] = field(init=False, factory=list)
    _cursors: dict[int, int] = field(init=False, factory=dict)
    _merger: Merger = field(init=False, factory=Merger)
    _merges_due: int = field(init=False, default=0)
    _just_admitted: bool = field(init=False, default=False)

    def attach(self, run: Run) -> None:
        super().attach(run)
        self.refuse_unless(self.use_merge, "use_merge", "max_merge_invocations")
        if self.use_merge and len(run.held_out) < SUBSAMPLE:
            raise ConfigError(f"use_merge needs at least {SUBSAMPLE} held-out tasks")
        one_text = isinstance(run.seed.strategy, InstructionSlot) and len(run.seed.state) < 2
        if self.use_merge and one_text:
            run.warn("use_merge has no effect on one instruction; it unites changes to several")

    def parent(self) -> Member:
        return self.pool.select(ParetoFrontier(mode="win_frequency", rng=self.rng))

    def admit_card(self, parent: Member, child: Artifact, card: EvidenceCard) -> AcceptDecision:
        if tasks := card.trajectory_refs:
            before, after = (self.verifier.eval_fn(a, tasks) for a in (parent.artifact, child))
            if after <= before:
                return _refusal(before * len(tasks), after * len(tasks))
        return super().admit_card(parent, child, card)

    async def iterate(self) -> None:
        due, self._just_admitted = self._just_admitted and self._merges_due, False
        if due and (merge := self._merger.find(self.pool, self._survivors(), self.rng)):
            await self._try_merge(merge)
        else:
            await self._mutate(self.choose_parent(), self._next_batch())

    async def _mutate(self, parent: Member, batch: Sequence[Task]) -> None:
        before = await self.run.rollouts(parent.artifact, batch)
        if not (failures := self.failures(before)):
            return
        if self.prompts_for(InstructionSlot):
            child = await self._reflect(parent, before)
        else:
            child = await self.propose(parent.artifact, failures)
        if child is None:
            return
        after = await self.run.rollouts(child, batch)
        if _total(after) <= _total(before):
            self.record(parent.artifact, child, _refusal(_total(before), _total(after)))
            return
        if not (await self.offer(parent, child)).accept:
            return
        self._inherit_cursor(self.pool[-1])
        merges = sum(len(member.parents) > 1 for member in self.pool)
        self._merges_due += self.use_merge and merges < self.max_merge_invocations
        self._just_admitted = True

    async def _reflect(self, parent: Member, rollouts: Sequence[Rollout]) -> Artifact | None:
        artifact = parent.artifact
        names = list(self.run.seed.state) or [KEY]
        cursor = self._cursors.get(parent.index, 0)
        self._cursors[parent.index] = (cursor + 1) % len(names)
        reply = await self.run.reflect(partial(reflection, artifact, names[cursor]), rollouts)
        if (text := read_fenced(self.run, reply)) is None:
            return None
        return edited(self.run, artifact, proposal_for(artifact.state, names[cursor], text))

    async def _try_merge(self, merge: Merge) -> None:
        parents = merge.first, merge.second
        if (child := restated(self.run, merge.first.artifact, merge.state)) is None:
            return
        trial = subsample(merge, self.rng)
        total = _total(await self.run.rollouts(child, [self.run.held_out[i] for i in trial]))
        bar = max(fsum(parent.scores[i] for i in trial) for parent in parents)
        detail = (
            f"merge of candidates {merge.first.index} and {merge.second.index}: "
            f"{total:g} against {bar:g} on {len(trial)} held-out tasks"
        )
        if admitted := total >= bar:
            if refusal := await self.constraint_refusal(child):
                self.record(merge.first.artifact, child, refusal)
                return
            self._inherit_cursor(self.pool.add(child, await self.run.scores(child), *parents))
            self._merges_due -= 1
        self.record(merge.first.artifact, child, AcceptDecision(admitted, "merge-gate", detail))

    def _inherit_cursor(self, child: Member) -> None:
        self._cursors[child.index] = max(self._cursors.get(index, 0) for index in child.parents)

    def _survivors(self) -> list[Member]:
        weights = win_weights([member.scores for member in self.pool])
        return [member for member in self.pool if weights[member.index]]

    def _next_batch(self) -> list[Task]:
        if not self._batches:
            self._batches = epoch_batches(self.run.train, self.minibatch_size, self.rng, pad=True)
        return self._batches.pop(0)


def _total(rollouts: Sequence[Rollout]) -> float:
    return fsum(rollout.reward for rollout in rollouts)


def _refusal(before: float, after: float) -> AcceptDecision:
    return AcceptDecision(False, "minibatch-gate", f"minibatch total {before:g} -> {after:g}")
