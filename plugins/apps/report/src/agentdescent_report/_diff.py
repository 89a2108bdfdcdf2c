"""What changed between two texts."""

from __future__ import annotations

from difflib import unified_diff

from agentdescent import EvolutionResult


def diff(result: EvolutionResult, *, context: int = 3, alternative: str | None = None) -> list[str]:
    """The lines of a unified diff from the seed to the result, and none if they are the same.

    `alternative` names one of the result's `alternatives` to take its place. The lines are the
    user's and the model's own text: escape them for where they are shown.
    """
    text = result.rendered if alternative is None else result.alternatives[alternative].rendered
    before, after, name = (
        result.seed_rendered.splitlines(),
        text.splitlines(),
        alternative or "result",
    )
    return list(unified_diff(before, after, "seed", name, n=context, lineterm=""))
