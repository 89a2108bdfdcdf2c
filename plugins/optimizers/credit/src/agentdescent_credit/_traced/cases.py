"""What is known of each training task."""

from __future__ import annotations

from collections import Counter

from attrs import Factory, define

from agentdescent import Rollout, Task
from agentdescent_credit._traced.edits import EditSet


@define(eq=False)
class Case:
    """A task is believed to give `rollout` under `edits`, on the word of `votes` runs."""

    task: Task
    rollout: Rollout
    edits: EditSet
    votes: int = 1
    own: EditSet = 0
    """Edits that were written for it and solved it. It runs without them."""
    harmless: EditSet = 0
    """Edits that have had their chance to break it."""
    suspects: EditSet = 0
    """Those that it ran under when it began to score as it does."""
    combed: bool = False
    """Whether, since then, every part of them has been left out in turn."""
    left_out: EditSet = 0
    """Edits that a probe has run it without."""
    probed_under: int = 0
    """How many proven edits its last probe kept."""
    blamed: EditSet = 0
    """Edits that were shown to break it."""
    proposals: int = 0
    second_thoughts: int = 0
    """Proposals that were asked for although it had an edit."""
    exhausted: bool = False
    """Whether the proposer has nothing new to say about it."""
    runs: Counter[EditSet] = Factory(Counter)

    @property
    def score(self) -> float:
        return self.rollout.reward

    def believe(self, edits: EditSet, rollout: Rollout, votes: int = 1) -> None:
        if rollout.reward != self.score:
            self.suspects, self.combed = edits, False
        self.edits, self.rollout, self.votes = edits, rollout, votes
