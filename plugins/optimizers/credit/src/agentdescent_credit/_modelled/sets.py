"""The model's edits, as the search for those that break a constraint sees them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from agentdescent import Artifact
from agentdescent_credit._model.arrays import Mask
from agentdescent_credit._modelled.search import Search


class ModelledSets:
    def __init__(self, search: Search) -> None:
        self._search, self._belief = search, search.belief

    def wanted(self) -> list[int]:
        if not self._belief.best.any():
            return []
        edits: list[int] = np.flatnonzero(self._search.result()).tolist()
        return sorted(edits, key=lambda edit: -self._belief.worth[edit])

    def needs(self, edit: int) -> Sequence[int]:
        return self._belief.composer.needs(edit)

    def build(self, edits: Sequence[int]) -> tuple[list[int], Artifact]:
        built, artifact = self._belief.build(self.mask(edits))
        return np.flatnonzero(built).tolist(), artifact

    def bar(self, reasons: dict[int, str]) -> None:
        self._belief.barred |= reasons
        self._search.refit()

    def mask(self, edits: Sequence[int]) -> Mask:
        mask = np.zeros(self._belief.edits, np.bool_)
        mask[list(edits)] = True
        return mask
