"""What changed between two texts."""

from __future__ import annotations

from difflib import unified_diff

from agentdescent import EvolutionResult


def diff(result: EvolutionResult, *, context: int = 3) -> list[str]:
    """The lines of a unified diff from the seed to the result, and none if they are the same.

    The lines are the user's and the model's own text: escape them for where they are shown.
    """
    before, after = result.seed_rendered.splitlines(), result.rendered.splitlines()
    return list(unified_diff(before, after, "seed", "result", n=context, lineterm=""))
