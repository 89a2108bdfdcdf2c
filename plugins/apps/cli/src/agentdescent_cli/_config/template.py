"""`[artifact] template`: the language in which the prompt is filled in for each task."""

from __future__ import annotations

from attrs import evolve

from agentdescent import ConfigError, Rendered
from agentdescent.columns import as_inputs
from agentdescent_cli._config.actors import Actors
from agentdescent_cli._config.data import Splits
from agentdescent_cli._config.schema import Config
from agentdescent_cli._config.seed import Seed
from agentdescent_data import JinjaPrompt, with_jinja


def templated(config: Config, seed: Seed, splits: Splits, actors: Actors) -> tuple[Splits, Actors]:
    """The tasks with the columns that the template reads as inputs, and a solver to render it."""
    if "template" not in config.artifact:
        return splits, actors
    if not isinstance(seed.content, str):
        raise ConfigError("[artifact] template needs one prompt, given as `file` or `text`")
    names = JinjaPrompt(seed.content).variables()
    # The held-out list's type says whether an optimizer may pool it.
    held_out = type(splits.held_out)(as_inputs(splits.held_out, names))
    train, test = as_inputs(splits.train, names), as_inputs(splits.test, names)
    splits = evolve(splits, train=train, held_out=held_out, test=test)
    return splits, evolve(actors, solver=with_jinja(actors.solver))


def as_sent(config: Config, rendered: Rendered) -> Rendered:
    """The artifact whose `messages(task)` are those that the config's model is sent."""
    return JinjaPrompt(rendered) if "template" in config.artifact else rendered
