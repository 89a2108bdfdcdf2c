"""What is already known of the searched tasks that are near some failures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._engine.runtime import Runtime
from agentdescent._store.evidence import rollout_of
from agentdescent._store.records import Answer, RolloutRecord
from agentdescent.similarity import TaskSimilarity

Nearness = NDArray[np.float64]
"""How like one task each searched task is."""

_MOST_LABELS = 100
_LONGEST_LABEL = 80
_SHARE_OF_LONE_LABELS = 0.25
"""This share estimates how often a new task has an answer that no known task has."""


class Neighbours:
    """It knows only the tasks that it is given, and only rollouts that the search has heard."""

    def __init__(self, tasks: Sequence[Task], runtime: Runtime, solved_threshold: float) -> None:
        self.labels = _label_set(tasks)
        self._tasks, self._similarity = tasks, TaskSimilarity(tasks)
        self._digest, self._known = runtime.tasks.digest, runtime.broker.known
        self._index = {self._digest(task): index for index, task in enumerate(tasks)}
        self._label_numbers = {label.casefold(): n for n, label in enumerate(self.labels)}
        self._label_of = np.array([self._label_number(task.expected) for task in tasks])
        self._threshold = solved_threshold
        self._latest: dict[int, RolloutRecord] = {}
        self._rewards = np.full(len(tasks), np.nan)
        self._heard = 0
        self._take(runtime.journal.inherited.values())

    def nearness(self, task: Task) -> Nearness:
        index = self._index.get(self._digest(task))
        return np.zeros(len(self._tasks)) if index is None else self._similarity.to(index)

    def indices(self, tasks: Iterable[Task]) -> list[int]:
        return [self._index[key] for key in map(self._digest, tasks) if key in self._index]

    def like_the_first(self, tasks: Sequence[Task]) -> list[Task]:
        """The first task, and then the others from the nearest to it."""
        near = self.nearness(tasks[0])
        return [tasks[0], *sorted(tasks[1:], key=lambda task: -near[self.indices([task])].sum())]

    def successes(
        self, failures: Sequence[Rollout], nearness: Sequence[Nearness], count: int
    ) -> list[Rollout]:
        """The nearest to each failure in turn.

        Every other one has, where it can, the label that was wrongly given. An edit that draws
        tasks away from that label puts those at risk.
        """
        self._catch_up()
        wishes = []
        for failure, near in zip(failures[:count], nearness, strict=False):
            given = self._label_number(failure.output)
            wishes += [near, near + (self._label_of == given) * (given >= 0)]
        return self._pick(self._rewards >= self._threshold, failures, wishes, count, least=0)

    def failures(
        self,
        failures: Sequence[Rollout],
        nearness: Sequence[Nearness],
        count: int,
        flagged: Collection[str],
    ) -> list[Rollout]:
        """Other failures that have something in common with these, and are not flagged."""
        self._catch_up()
        failing = self._rewards < self._threshold
        if flagged:
            failing &= np.array([task.id not in flagged for task in self._tasks])
        return self._pick(failing, failures, nearness, count, least=0.1)

    def _pick(
        self,
        allowed: NDArray[np.bool_],
        shown: Sequence[Rollout],
        wishes: Sequence[Nearness],
        count: int,
        least: float,
    ) -> list[Rollout]:
        allowed[self.indices(rollout.task for rollout in shown)] = False
        picked: list[Rollout] = []
        for wish in islice(cycle(wishes), count * len(wishes)):
            best = int(np.argmax(np.where(allowed, wish, -1)))
            if len(picked) == count or not allowed[best]:
                break
            if wish[best] >= least:
                allowed[best] = False
                picked.append(rollout_of(self._tasks[best], self._latest[best]))
        return picked

    def _label_number(self, answer: object) -> int:
        return self._label_numbers.get(str(answer).strip().casefold(), -1)

    def _catch_up(self) -> None:
        # Answers are only ever added, in the order in which a replay hears them too.
        new = [*islice(reversed(self._known.values()), len(self._known) - self._heard)]
        self._heard = len(self._known)
        self._take(reversed(new))

    def _take(self, answers: Iterable[Answer]) -> None:
        for answer in answers:
            if isinstance(answer, RolloutRecord) and answer.scorer and answer.task in self._index:
                index = self._index[answer.task]
                self._latest[index], self._rewards[index] = answer, answer.reward or 0.0


def _label_set(tasks: Sequence[Task]) -> list[str]:
    """The expected answers, if they are short and few, and so are likely to be all there are."""
    answers = [task.expected for task in tasks if task.expected is not None]
    if not all(isinstance(answer, str | int) for answer in answers):
        return []
    counts = Counter(str(answer).strip() for answer in answers)
    lone = sum(count == 1 for count in counts.values())
    few = 1 < len(counts) <= _MOST_LABELS and lone <= _SHARE_OF_LONE_LABELS * len(answers)
    return sorted(counts) if few and max(map(len, counts)) <= _LONGEST_LABEL else []
