"""PromptBreeder's loop: pair off the population, and let each winner's child replace the loser."""

import math
import random
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from attrs import define, evolve, field, frozen

from agentdescent import AcceptDecision, Artifact, Rollout, Run, SearchEnded, Task, Unmeasured
from agentdescent_portkit import Port, constraints, option, read_fenced, restated
from agentdescent_promptbreeder import _prompts
from agentdescent_promptbreeder._operators import Replication
from agentdescent_promptbreeder._strategy import PromptUnit, state_of
from agentdescent_promptbreeder._unit import Unit

PAPER_POPULATION, PAPER_BATCH = 50, 100
LEAST_POPULATION, LEAST_BATCH = 8, 4
INPUTS_DESCRIBED, INPUT_CHARS = 3, 1000


@frozen
class Tournament:
    """The slots of a winner and a loser, and the winner's rollouts."""

    winner: int
    loser: int
    rollouts: Sequence[Rollout]


@define(eq=False, slots=False)
class PromptBreederPopulation(Port):
    """PromptBreeder: binary tournaments on training batches. An iteration is one generation.

    Held-out tasks only score each generation's fittest unit, to choose the result among those.

    Args:
        population_size: The number of units. Left unset it is 50, or down to 8 on small data.
        batch_size: The training tasks of a tournament. Left unset it is 100, or down to 4.
        task_prompts: The task-prompts in a unit, 1 or 2.
        few_shot: The most correct workings that a unit may show the solver.
        crossover_rate: The chance that a child takes a task-prompt from another unit.
        description: What the job is. Left unset it is the seed, or else a few training inputs.
    """

    default_strategy = PromptUnit
    default_iterations = 20

    population_size: int | None = option(None, least=2)
    batch_size: int | None = option(None, least=1)
    task_prompts: int = option(1, least=1, most=2)
    few_shot: int = option(0, least=0)
    crossover_rate: float = option(0.1, least=0, most=1)
    description: str = option("")

    _units: list[Unit] = field(init=False, factory=list)

    @property
    def population(self) -> list[Artifact]:
        """The artifact in each slot. It is empty until the first generation is written."""
        return [unit.artifact for unit in self._units]

    def attach(self, run: Run) -> None:
        super().attach(run)
        own = "task_prompts", "few_shot", "crossover_rate", "description"
        self.refuse_without_prompts(PromptUnit, *own)
        self.description = self.description or run.seed.render().strip() or _describe(run.train)
        run.reserve(len(run.held_out))

    async def iterate(self) -> None:
        self._units = self._units or await self._first_generation()
        order = self.rng.sample(range(len(self._units)), len(self._units))
        pairs = zip(order[::2], order[1::2], strict=False)
        tournaments = await self.run.gather(self._play(*pair) for pair in pairs)
        fittest = max((self._units[t.winner] for t in tournaments), key=lambda unit: unit.fitness)
        if fittest.artifact not in fittest.elites[-1:]:
            fittest.elites += (fittest.artifact,)
        children = await self.run.gather(map(self._breed, tournaments))
        for tournament, (how, child) in zip(tournaments, children, strict=True):
            self._replace_loser(tournament, child, how)
        await self._assess(fittest)

    def finalize(self) -> None:
        if played := [unit for unit in self._units if unit.played]:
            with suppress(SearchEnded, Unmeasured):
                self.run.spawn(self._assess(max(played, key=lambda unit: unit.fitness))).result()
        super().finalize()

    async def _first_generation(self) -> list[Unit]:
        size = self.population_size or self._scaled(PAPER_POPULATION, LEAST_POPULATION)
        seeds = [
            Unit(self.run.seed, self.rng.choice(_prompts.MUTATION_PROMPTS)) for _ in range(size)
        ]
        if self.prompts_for(PromptUnit):
            variants = [self._written(unit) for unit in seeds[1:]]
        else:
            rollouts = await self.run.rollouts(self.run.seed, self._batch())
            variants = [self._proposed(unit, rollouts) for unit in seeds[1:]]
        return [seeds[0], *await self.run.gather(variants)]

    async def _written(self, unit: Unit) -> Unit:
        rules, texts = constraints(unit.artifact), []
        for style in self.rng.sample(_prompts.THINKING_STYLES, self.task_prompts):
            prompt = _prompts.initial(self.description, unit.mutation_prompt, style, rules)
            if text := read_fenced(self.run, await self.run.ask(prompt)):
                texts.append(text)
        written = restated(self.run, unit.artifact, state_of(texts, [])) if texts else None
        return evolve(unit, artifact=written or unit.artifact)

    async def _proposed(self, unit: Unit, rollouts: Sequence[Rollout]) -> Unit:
        """A mutation by the run's own proposer, from as many failures as one call is shown."""
        failures = self.failures(rollouts)
        shown = self.rng.sample(failures, min(len(failures), self.run.proposal_batch))
        return evolve(unit, artifact=await self.propose(unit.artifact, shown) or unit.artifact)

    async def _play(self, first: int, second: int) -> Tournament:
        batch = self._batch()
        results = await self.run.gather(
            self._measure(self._units[s], batch) for s in (first, second)
        )
        if self._units[second].fitness > self._units[first].fitness:
            return Tournament(second, first, results[1])
        return Tournament(first, second, results[0])

    async def _measure(self, unit: Unit, batch: Sequence[Task]) -> list[Rollout]:
        rollouts = await self.run.rollouts(unit.artifact, batch)
        unit.fitness, unit.played = fmean(rollout.reward for rollout in rollouts), True
        return rollouts

    async def _breed(self, tournament: Tournament) -> tuple[str, Unit]:
        """The name of an operator, and the child that it made of the winner."""
        winner = self._units[tournament.winner]
        if not self.prompts_for(PromptUnit):
            return "the proposer", await self._proposed(winner, tournament.rollouts)
        rng = random.Random(self.rng.random())
        correct = [r for r in tournament.rollouts if r.reward >= self.run.solved_threshold]
        replication = Replication(
            self.run, rng, winner, self._units, correct, self.description, self.few_shot
        )
        how, operator = rng.choice(list(replication.operators().items()))
        child = await operator() or winner
        if rng.random() >= self.crossover_rate:
            return how, child
        donors = [unit for unit in self._units if unit is not winner]
        return f"{how} and crossover", replication.cross(child, donors) or child

    def _replace_loser(self, tournament: Tournament, child: Unit, how: str) -> None:
        winner, loser = self._units[tournament.winner], self._units[tournament.loser]
        # A copy, or a child that repeats the best unit would be reported as a new best.
        copy = child.artifact.with_state(child.artifact.state)
        self._units[tournament.loser] = evolve(child, artifact=copy, played=False)
        detail = (
            f"unit {tournament.winner} ({winner.fitness:.3f}) replaces unit {tournament.loser} "
            f"({loser.fitness:.3f}), by {how}"
        )
        self.record(winner.artifact, copy, AcceptDecision(True, detail=detail))

    async def _assess(self, unit: Unit) -> None:
        if not self.pool.find(unit.artifact):
            await self.offer(self.parent(), unit.artifact)

    def _batch(self) -> list[Task]:
        size = self.batch_size or self._scaled(PAPER_BATCH, LEAST_BATCH)
        return self.training_sample(size)

    def _scaled(self, paper: int, least: int) -> int:
        """Both sizes shrink alike, until one generation's batches fit in the training set."""
        share = len(self.run.train) / (PAPER_POPULATION / 2 * PAPER_BATCH)
        return max(least, round(paper * math.sqrt(min(1, share))))


def _describe(train: Sequence[Task]) -> str:
    inputs = "".join(f"\n- {task.prompt[:INPUT_CHARS]}" for task in train[:INPUTS_DESCRIBED])
    return f"Answer inputs such as these:{inputs}"
