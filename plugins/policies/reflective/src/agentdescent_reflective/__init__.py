"""Fusion in which a model writes the union of contested values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from agentdescent import EvidenceCard, hookimpl
from agentdescent_reflective._fusion import ReflectiveFusion
from agentdescent_reflective._prompt import MERGE_PROMPT

__all__ = ["MERGE_PROMPT", "KeepContradictions", "ReflectiveFusion", "reflective_merge"]


class KeepContradictions:
    """Drops no card, which leaves contradictions for fusion to merge."""

    keeps_contradictions = True

    def resolve(
        self, artifact: Any, cards: Sequence[EvidenceCard]
    ) -> tuple[list[EvidenceCard], int]:
        return list(cards), 0


def reflective_merge(complete: Callable[[str], Any], **options: Any) -> dict[str, Any]:
    """Keywords for `Policies`: `ReflectiveFusion` with these options, and its conflict policy."""
    return {"fusion": ReflectiveFusion(complete, **options), "conflict": KeepContradictions()}


def _with_reflector(
    model: Callable[[str], Any], max_chars: int = 8000, max_proposals: int = 6
) -> ReflectiveFusion:
    """The run's reflector merges the values that edits give one key."""
    return ReflectiveFusion(model, max_chars=max_chars, max_proposals=max_proposals)


_with_reflector.needs_contradictions = True  # type: ignore[attr-defined]


@hookimpl
def agentdescent_fusion() -> dict[str, Callable[..., ReflectiveFusion]]:
    return {"reflective": _with_reflector}


@hookimpl
def agentdescent_conflict() -> dict[str, type]:
    return {"keep-contradictions": KeepContradictions}
