"""A member of the population."""

from attrs import define

from agentdescent import Artifact


@define(eq=False)
class Unit:
    """An artifact, and what breeds with it.

    `fitness` is its mean reward in its last tournament, or its parent's until it has `played`.
    `elites` are those of its ancestors that led the population, the oldest first.
    """

    artifact: Artifact
    mutation_prompt: str
    fitness: float = 0.0
    played: bool = False
    elites: tuple[Artifact, ...] = ()
