"""ADAS's loop: show the whole archive, and archive each new design that runs."""

from statistics import fmean
from typing import cast

from attrs import asdict, define, field

from agentdescent import AcceptDecision, Artifact, EditEvidence, ProposalRefused, Run, Task
from agentdescent_adas._meta_agent import MetaAgent, fitness
from agentdescent_adas._strategy import STARTERS, AgentDesign, Design
from agentdescent_beam import Beam
from agentdescent_portkit import Member, Port, constraints, edited, option
from agentdescent_sandbox import crashed

_LEAST_ACCURACY = 0.01


@define(eq=False, slots=False)
class MetaSearchAggregator(Port):
    """ADAS's Meta Agent Search: every design that runs is archived, and the best is the head.

    Args:
        evaluations: How often a design is tried, with a repair between two tries.
        batch_size: The training tasks that the proposer is shown, and that a design must run on.
    """

    default_strategy = AgentDesign
    default_iterations = 30
    batch_option = "batch_size"

    evaluations: int = option(3, least=1)
    batch_size: int = option(3, least=1)

    _archive: dict[Member, dict[str, str]] = field(init=False, factory=dict)
    _starters: list[Design] = field(init=False, factory=lambda: list(STARTERS))

    def attach(self, run: Run) -> None:
        super().attach(run)
        self.refuse_without_prompts(AgentDesign, "evaluations")

    def parent(self) -> Member:
        return self.pool.select(Beam(1))

    async def iterate(self) -> None:
        run = self.run
        tasks = self.training_sample(self.batch_size)
        if self.prompts_for(AgentDesign):
            await self._archive_starters()
            await self._generation(self.choose_parent(), tasks)
            return
        parent = self.choose_parent()
        failures = self.failures(await run.rollouts(parent.artifact, tasks))
        if failures and (child := await self.propose(parent.artifact, failures)):
            await self.offer(parent, child)

    def finalize(self) -> None:
        super().finalize()
        if self._archive:
            head = self.run.head().state
            self.run.explain(
                EditEvidence(
                    entry["name"],
                    entry["code"],
                    member.artifact.state == head,
                    "{generation}, {fitness}: {thought}".format(**entry),
                )
                for member, entry in self._archive.items()
            )

    async def _archive_starters(self) -> None:
        seed = self.pool[0]
        if not self._archive:
            code = str(seed.artifact.render())
            own = Design("The seed", "The design that the search began with.", code)
            self._enter(seed, next((d for d in STARTERS if d.code == code), own), "initial")
        while self._starters:
            child = edited(self.run, seed.artifact, self._starters[0].code)
            if child and (await self.offer(seed, child)).accept:
                self._enter(self.pool[-1], self._starters[0], "initial")
            del self._starters[0]

    async def _generation(self, head: Member, tasks: list[Task]) -> None:
        agent, strategy = MetaAgent(self.run), cast(AgentDesign, head.artifact.strategy)
        limits = strategy.sandbox.max_model_calls, constraints(head.artifact)
        design = await agent.invent(list(self._archive.values()), tasks, *limits)
        for tries_left in reversed(range(self.evaluations)):
            if design is None:
                return
            child = await self._tried(head.artifact, design, tasks)
            if isinstance(child, Artifact):
                if (await self.offer(head, child)).accept:
                    self._enter(self.pool[-1], design, f"generation {self.iteration}")
                return
            if not tries_left:
                dropped = AcceptDecision(False, "never-ran", f"{design.name}: {child}")
                self.record(head.artifact, head.artifact, dropped)
                return
            design = await agent.repair(child)

    async def _tried(self, head: Artifact, design: Design, tasks: list[Task]) -> Artifact | str:
        """The design, or why it failed. An error may quote its task, so held-out ones stay back."""
        try:
            diff = self.run.edit(head, design.code)
        except ProposalRefused as refusal:
            return str(refusal)
        if diff is None:
            return "it is the same as the best design so far"
        child = head.apply(diff)
        if failed := next(filter(crashed, await self.run.rollouts(child, tasks)), None):
            return failed.feedback
        rollouts = await self.run.rollouts(child, self.run.held_out)
        if faults := list(filter(crashed, rollouts)):
            return f"it failed on {len(faults)} of {len(rollouts)} validation tasks"
        if fmean(rollout.reward for rollout in rollouts) < _LEAST_ACCURACY:
            return "it ran, but its accuracy was 0; it must return the answer alone"
        return child

    def _enter(self, member: Member, design: Design, generation: str) -> None:
        standing = {"generation": generation, "fitness": fitness(member.scores)}
        self._archive[member] = asdict(design) | standing
