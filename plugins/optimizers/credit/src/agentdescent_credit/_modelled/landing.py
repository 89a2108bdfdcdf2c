"""Scores the result on real rollouts, so that what is committed has been seen to work."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from statistics import fmean

import numpy as np

from agentdescent import Artifact, MergeReport, Run, SearchEnded, Task, Unmeasured
from agentdescent_credit._model.arrays import Mask
from agentdescent_credit._modelled.search import Search
from agentdescent_credit._text.fold import FOLD_CALLS, fold, settle_fold

FEWEST_SCORED, MOST_SCORED = 8, 200
_MOST_LOST = 1.5
"""In tasks. The scored tasks favour the result, so one that loses more to the seed is no good."""


class Landing:
    """`reason` says why the set that `choose` returned is not the one that was wanted."""

    def __init__(self, run: Run, search: Search, folds: bool) -> None:
        self._run, self._search, self._belief, self._folds = run, search, search.belief, folds
        self._tasks: list[Task] = list(run.held_out)
        self._out_of_budget = False
        self.reason = ""

    def choose(self, wanted: Mask) -> Mask:
        """The wanted set if it scores well, or else a smaller one, or else none."""
        run, nothing = self._run, np.zeros_like(wanted)
        for edits in self._halves(wanted):
            artifact = self._belief.build(edits)[1]
            tasks = self._affordable(artifact)
            before, after = (self._rewards(each, tasks) for each in (run.seed, artifact))
            both = [task for task in tasks if task.id in before and task.id in after]
            if self._out_of_budget and run.constrained:  # a few tasks cannot vouch for a set
                self.reason = self.reason or "the run ended before it could be scored"
                return nothing
            if self._out_of_budget and not both:
                self.reason = self.reason or "the run ended before it could be scored"
                return self._best_that_has_run(wanted) if edits is wanted else nothing
            low, high = self._belief.scale
            if not self._out_of_budget and len(before) - len(both) > max(1, len(tasks) // 10):
                self.reason = "too many calls failed under it"
            elif sum(before[t.id] - after[t.id] for t in both) > _MOST_LOST * (high - low):
                self.reason = "it scored below the seed"
            elif violation := run.violation(artifact).result():
                self.reason = self.reason or violation.reason
            else:
                self._score_on(both)
                return edits
        self._score_on(self._affordable(run.seed))
        return nothing

    def fold(self) -> MergeReport | None:
        """Commit a fold of the head, if it scores no worse on every task that the head had."""
        run, head = self._run, self._run.head()
        with suppress(SearchEnded):
            if self._folds and (folded := run.spawn(fold(run, head)).result()):
                before, after = (self._rewards(each, self._tasks) for each in (head, folded))
                if before and before.keys() == after.keys():
                    old, new = (fmean(each.values()) for each in (before, after))
                    violation = run.violation(folded).result()
                    refusal = violation.reason if violation else ""
                    return settle_fold(run, head, folded, old, new, refusal)
                run.keep_alternative("folded", folded, "it could not be scored on every task")
        return None

    def _halves(self, edits: Mask) -> Iterator[Mask]:
        while edits.any():
            yield edits
            worth = np.where(edits, self._belief.worth, -np.inf)
            better = np.zeros_like(edits)
            better[np.argsort(-worth, kind="stable")[: edits.sum() // 2]] = True
            edits = self._belief.build(better)[0]

    def _best_that_has_run(self, wanted: Mask) -> Mask:
        """For when time or money ran out early: the part of a set whose scores are known."""
        belief, run = self._belief, self._run
        table, best = belief.table, np.zeros_like(wanted)
        has_seed = np.array([case.seed_reward is not None for case in belief.cases])[table.task]
        parts = table.included[has_seed & (table.included <= wanted).all(1)]
        if len(parts):
            best = max(np.unique(parts, axis=0), key=belief.effects.total)
            both = run.seed, belief.build(best)[1]
            run.warn(
                "a limit was met before the result was scored, so its score rests on few tasks"
            )
            self._score_on(
                [c.task for c in belief.cases if all(run.known(a, c.task) for a in both)]
            )
        return best

    def _score_on(self, tasks: list[Task]) -> None:
        if tasks:
            self._tasks = tasks
            self._run.score_on(tasks)

    def _affordable(self, artifact: Artifact) -> list[Task]:
        """As many tasks as the budget can score, under the seed, the artifact and any fold."""
        run, tasks = self._run, list[Task]()
        if run.constrained:  # the set was seen to meet them on these
            return list(run.held_out)
        both = {each.fingerprint: each for each in (run.seed, artifact)}.values()
        folds, usable = self._folds and len(both) > 1, {task.id for task in run.train}
        left = run.calls_left / run.calls_per_rollout - FOLD_CALLS * folds
        for task in self._search.tasks[:MOST_SCORED]:
            if task.id in usable:
                left -= sum(not run.known(each, task) for each in both) + folds
                if left < 0 and len(tasks) >= FEWEST_SCORED:
                    break
                tasks.append(task)
        return tasks

    def _rewards(self, artifact: Artifact, tasks: list[Task]) -> dict[str, float]:
        """Of as many of the tasks as can be measured."""
        run = self._run

        async def measure(task: Task) -> None:
            with suppress(Unmeasured):
                await run.rollouts(artifact, [task])

        try:
            run.gather(map(measure, tasks)).result()
        except SearchEnded:
            self._out_of_budget = True
        return {task.id: known.reward for task in tasks if (known := run.known(artifact, task))}
