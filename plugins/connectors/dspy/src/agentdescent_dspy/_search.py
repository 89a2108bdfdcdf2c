"""What both entry points share: a search over named texts, whose solver also gives the score."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import attrs

from agentdescent import ConfigError, EvolutionResult, Policies, Rendered, Score, Task, evolve
from agentdescent_dspy._identity import Models
from agentdescent_dspy._lm import as_reflector
from agentdescent_gepa import InstructionSlot

_SET_HERE = {"run", "agent", "strategy", "initial_state", "held_out", "test", "reflector"}


@attrs.frozen(repr=False)
class Outcome:
    output: Any
    score: Score

    def __repr__(self) -> str:  # as the journal keeps it and a reflector sees it
        return str(self.output)


def search(
    texts: Mapping[str, str],
    splits: Mapping[str, Sequence[Any] | None],
    describe: Callable[[Any], tuple[str, str | None]],
    attempt: Callable[[dict[str, str], Any, bool], Outcome],
    reflection_lm: Any,
    options: Mapping[str, Any],
    models: Models | None = None,
) -> EvolutionResult:
    """`describe(item)` gives a prompt and an answer; `attempt(texts, item, training)` runs it."""
    if taken := sorted(options.keys() & _SET_HERE):
        raise ConfigError(f"the program and its data sets decide {', '.join(taken)}")
    items: dict[str, Any] = {}
    tasks: dict[str, list[Task]] = {}
    for split, rows in splits.items():
        for number, item in enumerate(rows or (), 1):
            items[name := f"{split}-{number}"], (prompt, answer) = item, describe(item)
            tasks.setdefault(split, []).append(Task(name, prompt, expected=answer))

    # Stored runs know this function by its qualified name.
    def run(rendered: Rendered, task: Task, lm: Models | None = None) -> Outcome:
        if task.id not in items:
            raise ConfigError("this aggregator writes its own tasks, which a program cannot run")
        return attempt(dict(rendered.state), items[task.id], task.id.startswith("train"))

    options = dict(options)
    policies, aggregator = options.pop("policies", None), options.pop("aggregator", None)
    if aggregator or not policies:
        policies = attrs.evolve(policies or Policies(), aggregator=aggregator or "gepa")
    return evolve(
        tasks.get("train", []),
        lambda task, outcome: outcome.score,
        run=partial(run, lm=models) if models else run,
        strategy=InstructionSlot(),
        initial_state=texts,
        held_out=tasks.get("val"),
        test=tasks.get("test"),
        reflector=as_reflector(reflection_lm),
        policies=policies,
        **options,
    )
