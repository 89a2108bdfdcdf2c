"""Chooses the failures to show the proposer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container

import numpy as np

from agentdescent import Rollout, Run
from agentdescent_credit._model.arrays import Floats
from agentdescent_credit._modelled.belief import Belief, Case, set_key

_FIRST, _FOR_EACH_ROLLOUT = 16, 0.1
"""Each edit must be tested, so no more failures are shown than this allows."""
_MOST_TIMES, _EACH_TIME = 6, 0.7
"""How often one task is shown, and the share of its promise that is left after each time."""
_TIMES_IF_STUBBORN = 3
_LATE = 0.25
"""With this share of the budget left, a new edit must be worth its risk untested."""
_LEAST_NEED = 2.5
"""In the costs of a line."""
_NEARLY_ALL = 0.85


class Advice:
    def __init__(self, run: Run, belief: Belief) -> None:
        self._run, self._belief = run, belief
        self.shown: Counter[str] = Counter()
        """How often each task has been shown."""

    def groups(self, busy: Container[int], more_to_come: bool, freely: bool) -> list[list[Rollout]]:
        """Failures that read alike, a group to a call. `freely` shows each new one at once."""
        run, belief = self._run, self._belief
        if not run.can_propose:
            return []
        needs, size = self._needs(busy, freely), run.proposal_batch
        allowed = _FIRST + _FOR_EACH_ROLLOUT * belief.rollouts - self.shown.total()
        groups: list[list[Rollout]] = []
        while needs:
            if size * len(groups) >= allowed:
                new = (task for task in needs if not self.shown[belief.cases[task].task.id])
                if not freely or not (needs := {task: needs[task] for task in new}):
                    break
            # A full group is worth waiting for, while tasks are still being met.
            if len(needs) < size and more_to_come and not self._is_late():
                break
            first = max(needs, key=lambda task: needs[task][0])
            likeness = belief.likeness(belief.cases[first]) if size > 1 else None
            group = (
                [first]
                if likeness is None
                else sorted(
                    needs, key=lambda task: (task != first, -likeness[task], -needs[task][0])
                )[:size]
            )
            groups.append([needs.pop(task)[1] for task in group])
        self.shown.update(rollout.task.id for group in groups for rollout in group)
        return groups

    def stubborn(self) -> list[list[Rollout]]:
        """Failures under the best set, which the model thinks are beyond help or mended already."""
        run, belief, key = self._run, self._belief, set_key(self._belief.best)
        failures = [
            case.sets[key]
            for case in belief.cases
            if key in case.sets and case.sets[key].reward < self._top
            if run.can_propose and self.shown[case.task.id] < _TIMES_IF_STUBBORN
        ][: max(_FIRST, run.proposal_batch)]
        self.shown.update(rollout.task.id for rollout in failures)
        size = run.proposal_batch
        return [failures[start : start + size] for start in range(0, len(failures), size)]

    def _needs(self, busy: Container[int], freely: bool) -> dict[int, tuple[float, Rollout]]:
        """What advice on each failing task is expected to gain, where that is enough."""
        belief, effects = self._belief, self._belief.effects
        room, saturated, needs = self._room(), self._is_saturated(), {}
        least = _LEAST_NEED * effects.line_cost + max(0, effects.drag_cost) / 2
        least += self._is_late() * belief.risk
        for case in belief.cases:
            times = self.shown[case.task.id]
            if case.number in busy or times >= _MOST_TIMES:
                continue
            need = room[case.number] * _EACH_TIME**times
            if saturated and case.latest.reward < self._run.solved_threshold:
                needs[case.number] = _EACH_TIME**times, case.latest
            elif (failure := self._failure(case)) and (need > least or (freely and not times)):
                needs[case.number] = need, failure
        return needs

    @property
    def _top(self) -> float:
        return min(self._run.solved_threshold, self._belief.scale[1])

    def _failure(self, case: Case) -> Rollout | None:
        return case.failure if case.failure and case.failure.reward < self._top else None

    def _room(self) -> Floats:
        """What one more edit for each task would add to the best set."""
        belief, of_task = self._belief, self._belief.posterior.causes.of_task
        chains = of_task.shape[1]
        room = belief.effects.room(belief.best, belief.posterior.strengths)[-chains:]
        of_tasks: Floats = room[np.arange(chains)[:, None], of_task].max(2).mean(1)
        return of_tasks

    def _is_saturated(self) -> bool:
        """Whether nearly all tasks reach the best score yet seen, though it does not solve them."""
        belief = self._belief
        if belief.scale[1] >= self._run.solved_threshold:
            return False
        tasks = np.arange(len(belief.cases))
        chances, _ = belief.posterior.predict(tasks, np.tile(belief.best, (len(tasks), 1)))
        return bool(chances.mean() > _NEARLY_ALL)

    def _is_late(self) -> bool:
        left = self._run.calls_left / self._run.calls_per_rollout
        return left < _LATE * (left + self._belief.rollouts)
