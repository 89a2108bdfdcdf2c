"""The default conflict policy: the better of two contradicting edits stays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from agentdescent import EvidenceCard, PolicyUnboundError, Verifier, hookimpl

__all__ = ["DefaultConflict", "settle"]


class DefaultConflict:
    """Of two cards that give one key different values, keeps the one with the higher cheap score.

    The earlier card wins a tie. Cards that contradict nothing cost no call.
    """

    def __init__(self, verifier: Verifier | None = None) -> None:
        self.verifier = self._pinned = verifier

    def bind(self, verifier: Verifier) -> None:
        self.verifier = self._pinned or verifier

    def resolve(
        self, artifact: Any, cards: Sequence[EvidenceCard]
    ) -> tuple[list[EvidenceCard], int]:
        scores: dict[int, float] = {}

        def score(card: EvidenceCard) -> float:
            if self.verifier is None:
                raise PolicyUnboundError(
                    "DefaultConflict has no verifier; call bind(verifier) or install_policy()"
                )
            if id(card) not in scores:
                scores[id(card)] = self.verifier.cheap_eval(artifact.apply(card.diff))
            return scores[id(card)]

        return settle(cards, lambda arrival, incumbent: score(incumbent) < score(arrival))


def settle(
    cards: Sequence[EvidenceCard], evicts: Callable[[EvidenceCard, EvidenceCard], bool]
) -> tuple[list[EvidenceCard], int]:
    """The cards that survive, none contradicting another, and a count of the rest.

    Each arrival meets the kept cards that it contradicts, oldest first. It removes each one for
    which `evicts(arrival, incumbent)` holds, and is itself dropped at the first that it does not.
    """
    kept: dict[int, EvidenceCard] = {}
    writers: defaultdict[str, list[int]] = defaultdict(list)
    for place, arrival in enumerate(cards):
        for rival in sorted({rival for key in arrival.diff.ops for rival in writers[key]}):
            if rival in kept and arrival.diff.contradicts(kept[rival].diff):
                if not evicts(arrival, kept[rival]):
                    break
                del kept[rival]
        else:
            kept[place] = arrival
            for key in arrival.diff.ops:
                writers[key].append(place)
    return list(kept.values()), len(cards) - len(kept)


@hookimpl
def agentdescent_conflict() -> dict[str, type]:
    return {"default": DefaultConflict}
