"""The nine mutation operators, and crossover."""

import random
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from attrs import define, evolve, field

from agentdescent import Artifact, Rollout, Run, placeholders
from agentdescent_portkit import constraints, read_fenced, restated, similarity
from agentdescent_promptbreeder import _prompts
from agentdescent_promptbreeder._strategy import prompts_of, state_of, workings_of
from agentdescent_promptbreeder._unit import Unit

MOST_ALIKE = 0.95
RESAMPLE_RATE = 0.1
_LIST_ITEM = re.compile(r"^[ \t]*(?:\d+[.)]|[-*•])[ \t]+(\S.*)", re.MULTILINE)

Operator = Callable[[], Awaitable[Unit | None]]


@define
class Replication:
    """One mutation of a tournament's winner. An operator gives `None` if its reply is unusable.

    `correct` holds the rollouts that the winner solved, and `few_shot` caps its workings. Each
    has an `rng` of its own, so that its draws do not depend on the order in which replies land.
    """

    run: Run
    rng: random.Random
    parent: Unit
    population: Sequence[Unit]
    correct: Sequence[Rollout]
    description: str
    few_shot: int
    _place: int = field(init=False)
    """Which task-prompt this replication changes."""

    def __attrs_post_init__(self) -> None:
        self._place = self.rng.randrange(len(prompts_of(self.parent.artifact.state)))

    def operators(self) -> dict[str, Operator]:
        """Those whose input is available."""
        table: dict[str, tuple[Operator, object]] = {
            "zero-order": (self._zero_order, True),
            "first-order": (partial(self._first_order, self.parent.mutation_prompt), True),
            "EDA": (self._eda, True),
            "EDA rank-and-index": (self._eda_ranked, True),
            "lineage": (self._lineage, self.parent.elites),
            "zero-order hyper": (self._zero_order_hyper, True),
            "first-order hyper": (self._first_order_hyper, True),
            "Lamarckian": (self._lamarckian, self.correct),
            "context shuffling": (self._shuffle_context, self.few_shot and self._new_workings()),
        }
        return {name: operator for name, (operator, available) in table.items() if available}

    def cross(self, child: Unit, donors: Sequence[Unit]) -> Unit | None:
        """The child with one task-prompt from a donor, who is drawn in proportion to fitness."""
        fitness = [donor.fitness for donor in donors]
        (donor,) = self.rng.choices(donors, fitness if any(fitness) else None)
        self._place = self.rng.randrange(len(prompts_of(child.artifact.state)))
        return self._with_prompt(child, self._prompt_of(donor.artifact))

    async def _zero_order(self) -> Unit | None:
        reply = await self.run.ask(_prompts.zero_order(self.description, self._rules))
        first = _LIST_ITEM.search(reply or "")
        return self._from_reply(first[1] if first else reply)

    async def _first_order(self, mutation_prompt: str) -> Unit | None:
        present = self._prompt_of(self.parent.artifact) or self.description
        child = await self._ask(_prompts.first_order(present, mutation_prompt, self._rules))
        return child and evolve(child, mutation_prompt=mutation_prompt)

    async def _eda(self) -> Unit | None:
        listed = [self._prompt_of(unit.artifact) for unit in self._varied()]
        return await self._ask(_prompts.eda(listed, self._rules))

    async def _eda_ranked(self) -> Unit | None:
        ascending = sorted(self._varied(), key=lambda unit: unit.fitness)
        listed = [self._prompt_of(unit.artifact) for unit in ascending]
        return await self._ask(
            _prompts.eda_ranked(listed, self.parent.mutation_prompt, self._rules)
        )

    async def _lineage(self) -> Unit | None:
        elites = [self._prompt_of(elite) for elite in self.parent.elites]
        return await self._ask(_prompts.lineage(elites, self._rules))

    async def _zero_order_hyper(self) -> Unit | None:
        style = self.rng.choice(_prompts.THINKING_STYLES)
        return await self._hyper(_prompts.zero_order_hyper(self.description, style))

    async def _first_order_hyper(self) -> Unit | None:
        return await self._hyper(_prompts.first_order_hyper(self.parent.mutation_prompt))

    async def _hyper(self, request: str) -> Unit | None:
        mutation_prompt = read_fenced(self.run, await self.run.ask(request))
        return await self._first_order(mutation_prompt) if mutation_prompt else None

    async def _lamarckian(self) -> Unit | None:
        prompt = partial(_prompts.lamarckian, self._rules)
        return self._from_reply(await self.run.reflect(prompt, [self.rng.choice(self.correct)]))

    async def _shuffle_context(self) -> Unit | None:
        rng, state = self.rng, self.parent.artifact.state
        workings, new = workings_of(state), self._new_workings()
        if len(workings) < self.few_shot:
            workings = (workings + new)[: self.few_shot]
        elif rng.random() < RESAMPLE_RATE:
            workings = rng.sample(workings + new, self.few_shot)
        else:
            workings[rng.randrange(len(workings))] = rng.choice(new)
        return self._restated(self.parent, prompts_of(state), workings)

    @property
    def _rules(self) -> str:
        return constraints(self.parent.artifact)

    def _prompt_of(self, artifact: Artifact) -> str:
        prompts = prompts_of(artifact.state)
        return prompts[min(self._place, len(prompts) - 1)]

    def _varied(self) -> list[Unit]:
        """The population, shuffled, less each unit whose prompt is close to an earlier one's."""
        kept: dict[str, Unit] = {}
        for unit in self.rng.sample(self.population, len(self.population)):
            prompt = self._prompt_of(unit.artifact)
            if all(similarity(prompt, other) <= MOST_ALIKE for other in kept):
                kept[prompt] = unit
        return list(kept.values())

    def _new_workings(self) -> list[str]:
        held = workings_of(self.parent.artifact.state)
        texts = (
            f"Example input: {r.task.prompt}\nExample answer: {r.output}" for r in self.correct
        )
        # A working with `{name}` in it would be filled in as a placeholder.
        return [text for text in texts if text not in held and not placeholders(text)]

    async def _ask(self, prompt: str) -> Unit | None:
        return self._from_reply(await self.run.ask(prompt))

    def _from_reply(self, reply: str | None) -> Unit | None:
        text = read_fenced(self.run, reply)
        return None if text is None else self._with_prompt(self.parent, text)

    def _with_prompt(self, unit: Unit, text: str) -> Unit | None:
        prompts = prompts_of(unit.artifact.state)
        prompts[self._place] = text
        return self._restated(unit, prompts, workings_of(unit.artifact.state))

    def _restated(self, unit: Unit, prompts: list[str], workings: list[str]) -> Unit | None:
        artifact = restated(self.run, unit.artifact, state_of(prompts, workings))
        return None if artifact is None else evolve(unit, artifact=artifact)
