"""Holds cards until enough have come, or they have waited long enough."""

from __future__ import annotations

import threading
from collections import Counter

from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.edits import EvidenceCard


class Inbox:
    def __init__(self, config: AggregatorConfig) -> None:
        self._config = config
        self._cards: dict[str, list[EvidenceCard]] = {}
        self._waited: Counter[str] = Counter()
        self._lock = threading.Lock()

    def add(self, card: EvidenceCard) -> None:
        with self._lock:
            self._cards.setdefault(card.diff.target, []).append(card)

    def take_due(self) -> dict[str, list[EvidenceCard]]:
        """Count one step, and remove the cards of each artifact whose merge is due."""
        with self._lock:
            self._waited.update(list(self._cards))
            due = [
                target
                for target, cards in self._cards.items()
                if len(cards) >= self._config.batch_trigger
                or self._waited[target] >= self._config.max_wait_rounds
            ]
            for target in due:
                del self._waited[target]
            return {target: self._cards.pop(target) for target in due}
