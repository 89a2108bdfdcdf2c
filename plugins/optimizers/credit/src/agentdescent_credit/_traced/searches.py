"""What the searches that have not ended say so far. With many slots, there are always some."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from agentdescent import Unmeasured
from agentdescent_credit._traced.bisection import Bisection
from agentdescent_credit._traced.edits import Edits
from agentdescent_credit._traced.effects import Vector


class Searches:
    def __init__(self, edits: Edits) -> None:
        self._edits = edits
        self._open: dict[Bisection, NDArray[np.bool_]] = {}

    @contextmanager
    def including(self, search: Bisection, harms: NDArray[np.bool_]) -> Iterator[None]:
        """`harms` marks the changes that, if they are the cause, broke the task.

        A search that the budget cuts short stays, so that the last gate heeds what it found.
        """
        self._open[search] = harms
        try:
            yield
        except Unmeasured:
            del self._open[search]
            raise
        del self._open[search]

    @property
    def proofs(self) -> int:
        """How many lean towards an edit that fixed the task."""
        return sum(bool(s.chances @ ~harms > s.chances @ harms) for s, harms in self._open.items())

    @property
    def alarm(self) -> float:
        """How many are expected to end at a live, harmful edit."""
        if not self._open:
            return 0.0
        edits, harm = self._edits, self._edits.harm.outlook
        grave = harm.large_rate / harm.rate * edits.mask(edits.live)
        return sum(float(s.chances @ (harms * grave[s.changes])) for s, harms in self._open.items())

    def large_rates(self) -> Vector:
        """Each edit's `large_rate` of harm, if they all ended now.

        A pass is weighed at once and a fall only when it is traced, so the evidence flatters.
        """
        harm = deepcopy(self._edits.harm)
        for search, harms in self._open.items():
            harm.suspected(search.changes[harms], search.chances[harms], np.zeros(harms.sum()))
        return harm.outlook.large_rate
