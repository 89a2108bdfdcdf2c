"""SkillOpt's loop: epochs of training batches, a bounded patch a step, and a strict gate."""

import math
from collections.abc import Sequence
from functools import partial
from statistics import fmean

from attrs import define, evolve, field

from agentdescent import (
    AcceptDecision,
    Artifact,
    ConfigError,
    EvidenceCard,
    Rollout,
    Run,
    Task,
    unfence,
)
from agentdescent_portkit import Member, Port, combine, comparison, epoch_batches, option, restated
from agentdescent_skillopt import _prompts
from agentdescent_skillopt._document import GUIDANCE, SkillDocument
from agentdescent_skillopt._memory import Memory
from agentdescent_skillopt._proposer import Proposer
from agentdescent_skillopt._schedule import Schedule, edit_budget
from agentdescent_strict import StrictImprovement

DEFAULT_EPOCHS = 4
COMPARED_TASKS = 20


@define(eq=False, slots=False)
class StrictGateAggregator(Port):
    """SkillOpt: one current document, which only a strictly better one replaces.

    Args:
        epochs: Passes over the training tasks. Left unset it is 4, and a run with a budget or
            `rounds` goes on after them at `min_lr`.
        batch_size: The training tasks of one step.
        group_size: The rollouts that one reflection sees.
        schedule: How the edit budget falls from `max_lr` to `min_lr`.
        max_lr: The most edits in a step at the start.
        min_lr: The most edits in a step at the end.
        guidance: From epoch 2, compare two epochs' documents and write ungated guidance.
        notes: From epoch 2, keep notes that later reflections see.
    """

    default_strategy = SkillDocument
    batch_option = "group_size"

    epochs: int | None = option(None, least=1)
    batch_size: int = option(40, least=1)
    group_size: int = option(8, least=1)
    schedule: Schedule = option("cosine")
    max_lr: int = option(4, least=1)
    min_lr: int = option(2, least=1)
    guidance: bool = option(True)
    notes: bool = option(True)

    _batches: list[list[Task]] = field(init=False, factory=list)
    _memory: Memory = field(init=False, factory=Memory)
    _steps: int = field(init=False, default=0)
    _last_epoch: Artifact | None = field(init=False, default=None)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        falls = self.schedule in ("cosine", "linear")
        self.refuse_unless(falls, "a cosine or linear schedule", "min_lr")
        self.refuse_unless(self.schedule != "autonomous", "a schedule that limits edits", "max_lr")
        if falls and self.min_lr > self.max_lr:
            raise ConfigError(f"min_lr ({self.min_lr}) is above max_lr ({self.max_lr})")
        if self.epochs and self.iterations:
            raise ConfigError("epochs and iterations both set the length of the search; keep one")

    @property
    def default_iterations(self) -> int:
        return (self.epochs or DEFAULT_EPOCHS) * math.ceil(len(self.run.train) / self.batch_size)

    def attach(self, run: Run) -> None:
        self.run = run
        self.refuse_without_prompts(SkillDocument, "group_size")  # before proposal_batch sets it
        given = self.group_size
        super().attach(run)
        if run.has_proposer and self.group_size != given:
            run.warn("proposal_batch is only a limit here: a proposer gets a failure for each edit")
        if self.epochs:
            self.iterations = self.default_iterations

    def parent(self) -> Member:
        return self.pool[-1]

    def admit(self, parent: Member, child: Artifact, scores: Sequence[float]) -> AcceptDecision:
        # The best is the parent, unless ungated guidance has lowered its score: the bar stays up.
        best = self.ranked()[0]
        decision = StrictImprovement().accept(comparison(best.artifact, child, best.scores, scores))
        return super().admit(parent, child, scores) if decision.accept else decision

    async def iterate(self) -> None:
        if not self._batches:
            self._batches = epoch_batches(self.run.train, self.batch_size, self.rng)
            self._memory.steps.clear()
        parent = self.choose_parent()
        rollouts = await self.run.rollouts(parent.artifact, self._batches.pop(0))
        total = self.iterations or self.default_iterations
        budget = edit_budget(self._steps + 1, total, self.schedule, self.max_lr, self.min_lr)
        if not self.prompts_for(SkillDocument):
            await self._step_by_proposer(parent, self.failures(rollouts), budget)
            return
        await self._step_by_reflection(parent, rollouts, budget)
        if not self._batches:
            await self._end_epoch()

    async def _step_by_reflection(
        self, parent: Member, rollouts: Sequence[Rollout], budget: int
    ) -> None:
        proposer = Proposer(self.run, parent.artifact, self._memory, budget)
        successes = [r for r in rollouts if r.reward >= self.run.solved_threshold]
        patch = await proposer.patch(self.failures(rollouts), successes, self.group_size)
        if not patch.edits:
            return
        self._steps += 1
        if (child := proposer.apply(patch.edits)) is None:
            return
        if (await self.offer(parent, child)).accept:
            self._memory.accepted(patch.patterns)
        else:
            score = fmean(await self.run.scores(child))
            self._memory.rejected(patch.patterns, patch.edits, self.ranked()[0].mean, score)

    async def _step_by_proposer(self, parent: Member, failures: list[Rollout], budget: int) -> None:
        """Nobody ranks these edits and the first are kept, so none is bought past the budget."""
        cards: list[EvidenceCard] = []
        while failures and (wanted := budget - len(cards)) > 0:
            shown = wanted if self.run.has_proposer else self.run.proposal_batch
            cards += await self.run.propose(parent.artifact, failures[:shown])
            del failures[:shown]
        if cards:
            self._steps += 1
        if child := combine(parent.artifact, cards[:budget], self.run.count):
            await self.offer(parent, child)

    async def _end_epoch(self) -> None:
        before, now = self._last_epoch, self.parent().artifact
        self._last_epoch = now
        if before is None or not (self.guidance or self.notes):
            return
        compared = await self._compare(before, now)
        prompt = partial(_prompts.comparison, before, now, self._memory)
        if self.guidance:
            request = _prompts.guidance_request(now)
            if reply := await self.run.reflect(partial(prompt, request), compared):
                await self._add_guidance(unfence(reply).strip())
        if self.notes:
            reply = await self.run.reflect(partial(prompt, _prompts.NOTES_REQUEST), compared)
            self._memory.notes = reply or self._memory.notes

    async def _compare(self, before: Artifact, now: Artifact) -> list[Rollout]:
        tasks = self.training_sample(COMPARED_TASKS)
        earlier, later = await self.run.gather(self.run.rollouts(a, tasks) for a in (before, now))
        return [
            evolve(new, feedback=f"{new.feedback} An epoch ago: {old.reward:g}".strip())
            for old, new in zip(earlier, later, strict=True)
        ]

    async def _add_guidance(self, text: str) -> None:
        parent = self.parent()
        if text in ("", parent.artifact.state.get(GUIDANCE)):
            return
        child = restated(self.run, parent.artifact, {**parent.artifact.state, GUIDANCE: text})
        if child is None:
            return
        if refusal := await self.constraint_refusal(child):
            self.record(parent.artifact, child, refusal)
            return
        member = self.pool.add(child, await self.run.scores(child), parent)
        detail = f"guidance, ungated: held-out {parent.mean:.3f} -> {member.mean:.3f}"
        self.record(parent.artifact, child, AcceptDecision(True, detail=detail))
