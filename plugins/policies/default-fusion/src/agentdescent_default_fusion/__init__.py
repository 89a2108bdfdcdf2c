"""The default fusion policy: the union of edits, with an optional tournament."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentdescent import (
    AggregatorConfig,
    Diff,
    FusionTrial,
    PolicyUnboundError,
    Verifier,
    fuse_diffs,
    hookimpl,
)

__all__ = ["DefaultFusion"]


class DefaultFusion:
    """Sends the union of the diffs to the gate, at no cost.

    With `tournament`, or the config's `fusion_tournament`, it first ranks each diff and the union
    by cheap score and sends the best. `trials` records each choice of the current run.
    """

    def __init__(self, verifier: Verifier | None = None, tournament: bool = False) -> None:
        self.verifier = self._pinned = verifier
        self.tournament = tournament
        self.trials: list[FusionTrial] = []
        self._config = AggregatorConfig()

    def bind(self, verifier: Verifier) -> None:
        self.verifier = self._pinned or verifier
        self.trials = []

    def configure(self, config: AggregatorConfig) -> None:
        self._config = config

    def select(self, artifact: Any, diffs: Sequence[Diff]) -> tuple[Diff, Any, bool]:
        if self.tournament or self._config.fusion_tournament:
            return self.rank(artifact, diffs)
        diff, reason = _unite(diffs)
        winner = "single" if reason else "fused"
        self.trials.append(
            FusionTrial(artifact.id, len(diffs), None, None, None, winner, False, reason)
        )
        return diff, artifact.apply(diff), not reason

    def rank(
        self, artifact: Any, diffs: Sequence[Diff], reason: str = ""
    ) -> tuple[Diff, Any, bool]:
        """`select` by tournament, with `reason` on its trial. The union must beat every diff."""
        if self.verifier is None:
            raise PolicyUnboundError(
                f"{type(self).__name__} has no verifier; call bind(verifier) or install_policy()"
            )
        union, no_union = _unite(diffs)
        entrants = [*diffs] if no_union else [*diffs, union]
        scores = [self.verifier.cheap_eval(artifact.apply(diff)) for diff in entrants]
        baseline, best = self.verifier.cheap_eval(artifact), scores.index(max(scores))
        fused = best == len(diffs)
        self.trials.append(
            FusionTrial(
                artifact.id,
                len(diffs),
                best_single_score=max(scores[: len(diffs)]),
                baseline_score=baseline,
                fused_score=None if no_union else scores[-1],
                winner="neither" if scores[best] <= baseline else "fused" if fused else "single",
                reason=reason or no_union,
            )
        )
        return entrants[best], artifact.apply(entrants[best]), fused


def _unite(diffs: Sequence[Diff]) -> tuple[Diff, str]:
    """The union, or else the diff that stands in for it and the reason why."""
    union = fuse_diffs(diffs)
    if len(diffs) == 1:
        return diffs[0], "single-candidate"
    if any(diff.contradicts(union) for diff in diffs):
        return diffs[0], "contradiction"
    for diff in diffs:
        if diff.size() == union.size():
            return diff, "nothing-to-fuse"
    return union, ""


@hookimpl
def agentdescent_fusion() -> dict[str, type]:
    return {"default": DefaultFusion}
