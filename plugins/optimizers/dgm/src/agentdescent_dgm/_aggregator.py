"""DGM's loop: draw parents from the whole archive, and keep every child that works."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from attrs import define

from agentdescent import AcceptDecision, Artifact, Run
from agentdescent_archive import Archive
from agentdescent_dgm._diagnosis import choose_focus, is_empty, write_issue
from agentdescent_dgm._strategy import SelfEditingAgent
from agentdescent_portkit import Member, Port, edited, option
from agentdescent_sandbox import rewritten

_LEEWAY, _ROUNDING = 0.1, 1e-9
_FINAL_GATES = 2


@define(eq=False, slots=False)
class DGMArchiveAggregator(Port):
    """The Darwin Gödel Machine: parents are drawn by score, and less often the more children.

    Args:
        attempts: The children tried in one generation.
        update: `keep_all` archives every valid child; `keep_better`, those within 0.1 of the seed.
        first_stage: The held-out tasks that every child is scored on.
        second_stage: The further ones for a child that reaches `stage_threshold` on the first.
        stage_threshold: The score that earns the second stage.
        diagnosis_tasks: The training tasks that a parent runs, to find what to work on.
    """

    default_strategy = SelfEditingAgent
    default_iterations = 80

    attempts: int = option(2, least=1)
    update: Literal["keep_all", "keep_better"] = option("keep_all")
    first_stage: int = option(10, least=1)
    second_stage: int = option(50, least=0)
    stage_threshold: float = option(0.4, least=0, most=1)
    diagnosis_tasks: int = option(10, least=1)

    def attach(self, run: Run) -> None:
        super().attach(run)
        run.reserve(_FINAL_GATES * len(run.held_out))  # the stages leave held-out tasks unscored

    def parent(self) -> Member:
        return self.pool.select(Archive("sigmoid_novelty", rng=self.rng))

    def admit(self, parent: Member, child: Artifact, scores: Sequence[float]) -> AcceptDecision:
        score, least = fmean(scores), self.pool[0].mean - _LEEWAY
        if self.update == "keep_better" and score < least - _ROUNDING:
            return AcceptDecision(False, "below-seed", f"held-out {score:.3f}, under {least:.3f}")
        return super().admit(parent, child, scores)

    async def iterate(self) -> None:
        for parent in [self.choose_parent() for _ in range(self.attempts)]:
            if child := await self._child_of(parent.artifact):
                self.record(parent.artifact, child, await self._evaluate(parent, child))

    async def _child_of(self, parent: Artifact) -> Artifact | None:
        run = self.run
        tasks = self.training_sample(self.diagnosis_tasks)
        rollouts = await run.rollouts(parent, tasks)
        unsolved = self.failures(rollouts)
        if not self.prompts_for(SelfEditingAgent):
            return await self.propose(parent, [self.rng.choice(unsolved)]) if unsolved else None
        focus = choose_focus(rollouts, unsolved, self.rng)
        if not focus or not (issue := await write_issue(run, parent.render(), *focus)):
            return None
        source = await rewritten(run, parent, "implement", [issue, str(parent.render())])
        return edited(run, parent, source) if isinstance(source, str) else None

    async def _evaluate(self, parent: Member, child: Artifact) -> AcceptDecision:
        first, tasks = self.first_stage, self.run.held_out
        rollouts = await self.run.rollouts(child, tasks[:first])
        if all(map(is_empty, rollouts)):
            return AcceptDecision(False, "no-output", "it gave no output on the first stage")
        if fmean(rollout.reward for rollout in rollouts) >= self.stage_threshold - _ROUNDING:
            rollouts = await self.run.rollouts(child, tasks[: first + self.second_stage])
        return self.admit(parent, child, [rollout.reward for rollout in rollouts])
