"""Chooses the background that a reflector is shown with some failures."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import Diff
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._engine.reflection.neighbours import Neighbours
from agentdescent._engine.reflection.prompt import Background
from agentdescent._engine.reflection.refusals import Refusals
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup

_SUCCESSES = 4
_NEAR_FAILURES = 3


class Briefing:
    """It makes no call. A run with a proposer of its own never builds its parts."""

    def __init__(self, setup: Setup, runtime: Runtime) -> None:
        self._setup, self._runtime = setup, runtime

    @cached_property
    def refusals(self) -> Refusals:
        return Refusals(self._setup.splits.secret)

    @cached_property
    def neighbours(self) -> Neighbours:
        setup = self._setup
        return Neighbours(setup.splits.searched, self._runtime, setup.settings.solved_threshold)

    def background(
        self,
        artifact: Artifact,
        failures: Sequence[Rollout],
        refused: Sequence[tuple[Diff, str]],
        flagged: Collection[str],
        with_near_failures: bool,
    ) -> Background:
        neighbours = self.neighbours
        nearness = [neighbours.nearness(failure.task) for failure in failures]
        to_any = np.max(nearness, axis=0)

        def relevance(tasks: Sequence[Task]) -> float:
            return max((float(to_any[index]) for index in neighbours.indices(tasks)), default=0.0)

        more = min(_NEAR_FAILURES, self._setup.settings.proposal_batch - 1)
        return Background(
            neighbours.failures(failures, nearness, more, flagged) if with_near_failures else (),
            neighbours.successes(failures, nearness, _SUCCESSES),
            neighbours.labels,
            self.refusals.to_show(artifact.state, refused, relevance),
        )
