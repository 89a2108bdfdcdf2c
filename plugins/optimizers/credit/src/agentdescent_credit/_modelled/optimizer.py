"""Runs the search, and commits its best set: now and then, and at the end."""

from __future__ import annotations

import math
from collections import deque
from contextlib import suppress
from statistics import fmean

import numpy as np

from agentdescent import Artifact, EvidenceCard, MergeReport, Run, SearchEnded, Task, Unmeasured
from agentdescent_credit._model.arrays import Mask, grown
from agentdescent_credit._modelled.explanation import verdicts
from agentdescent_credit._modelled.recovery import recover
from agentdescent_credit._modelled.search import Search
from agentdescent_credit._text.fold import FOLD_CALLS, could_fold, fold, settle_fold
from agentdescent_credit._verdicts import Verdict, dropped, evidence

_FEWEST_SCORED, _MOST_SCORED = 8, 200
"""A commit in mid-run is scored on the fewest tasks, and the result on all that can be paid for."""
_FOR_SCORING = 0.05
"""The share of the budget that is kept to score the result, and twice over to judge its fold."""
_FIRST_CHECKPOINT = 100
"""In rollouts. Each later one comes after twice as many, if as many as this are still left."""


class ModelOptimizer:
    def __init__(self, run: Run) -> None:
        self._run, self._search = run, Search(run)
        self._belief = self._search.belief
        self._inbox: deque[EvidenceCard] = deque()
        self._reports: list[MergeReport] = []
        self._committed: Mask = self._belief.best
        self._offered: Mask = self._belief.best
        self._busy = 0
        recover(run, self._search)
        self._next_checkpoint = max(_FIRST_CHECKPOINT, 2 * self._belief.rollouts)
        self._folds = could_fold(run)
        run.score_on(self._search.tasks[:_FEWEST_SCORED])
        self._reserve()

    @property
    def workers(self) -> int:
        # With no barrier, spare ones keep calls ready for the slots while the model is fitted.
        return self._run.slots + self._run.asynchronous * (self._run.slots // 2)

    async def work(self) -> None:
        if job := self._checkpoint if self._checkpoint_is_due() else self._search.next():
            self._busy += 1
            try:
                await job()
            finally:
                self._busy -= 1
        elif not self._busy and not self._inbox:
            self._run.stop("converged")

    def ingest(self, card: EvidenceCard) -> None:
        self._inbox.append(card)

    def step(self) -> list[MergeReport]:
        belief = self._belief
        self._take_in()
        self._reserve()
        if not np.array_equal(self._offered, belief.best):
            self._offered = belief.best
            self._offer("it is the best set so far, and has not been scored")
        reports, self._reports = self._reports, []
        return reports

    def finalize(self) -> None:
        run, belief = self._run, self._belief
        self._take_in()
        if not belief.cases:
            return
        self._search.settle()
        edits, artifact = belief.build(self._search.result())
        self._offer("the run ended before it could be scored")
        try:
            run.score_on(tasks := self._scored_tasks(artifact))
            if not edits.any() or self._rewards(artifact, tasks):
                self._commit(edits, artifact)
                self._keep_runner_up(edits)
                with suppress(SearchEnded):
                    self._fold(artifact, tasks)
        finally:
            judged = self._explain()
            reports = [dropped(v.diff, v.reason) for v in judged if not v.kept]
            for report in self._reports + reports:
                run.report(report)

    def _take_in(self) -> None:
        while self._inbox:
            card = self._inbox.popleft()
            self._belief.add_edit(
                card.diff, self._run.head(), self._committed, card.trajectory_refs
            )

    def _reserve(self) -> None:
        """It is set anew each round, as a resumed run may have another budget."""
        run = self._run
        run.reserve(0)
        budget = run.calls_left / run.calls_per_rollout + self._belief.rollouts
        share = _FOR_SCORING * (1 + self._folds) * budget
        size = math.ceil(min(max(share, _FEWEST_SCORED), _MOST_SCORED, len(self._search.tasks)))
        run.reserve(2 * size + FOLD_CALLS if self._folds else size)

    def _checkpoint_is_due(self) -> bool:
        belief, run = self._belief, self._run
        if belief.rollouts < self._next_checkpoint or not belief.best.any():
            return False
        self._next_checkpoint = 2 * belief.rollouts
        return run.calls_left >= _FIRST_CHECKPOINT * run.calls_per_rollout

    async def _checkpoint(self) -> None:
        """Commit the best set, so that a run that is stopped has something to show."""
        run, (edits, artifact) = self._run, self._belief.build(self._search.result())
        unknown = [task for task in run.held_out if not run.known(artifact, task)]
        await run.gather(self._search.roll_out(task, edits) for task in unknown)
        self._commit(edits, artifact)
        self._search.refit()
        self._explain()

    def _scored_tasks(self, artifact: Artifact) -> list[Task]:
        """As many tasks as the budget can score, under the seed, the result and any fold."""
        run, tasks = self._run, list[Task]()
        folds = self._folds and artifact.fingerprint != run.seed.fingerprint
        left, usable = run.calls_left / run.calls_per_rollout - FOLD_CALLS * folds, _ids(run)
        for task in self._search.tasks[:_MOST_SCORED]:
            if task.id in usable:
                both = {each.fingerprint: each for each in (run.seed, artifact)}.values()
                left -= sum(not run.known(each, task) for each in both) + folds
                if left < 0 and len(tasks) >= _FEWEST_SCORED:
                    break
                tasks.append(task)
        return tasks or list(run.held_out)

    def _commit(self, edits: Mask, artifact: Artifact) -> None:
        run, head, self._committed = self._run, self._run.head(), edits
        if artifact.state != head.state:
            reason = f"the best set of {edits.sum()} among {len(edits)} edits"
            report = MergeReport(head.id, head.diff(artifact), fused=True, reason=reason)
            report.considered, report.committed_version = len(edits), run.commit(artifact, reason)
            self._reports.append(report)

    def _offer(self, reason: str) -> None:
        edits, artifact = self._belief.build(self._belief.best)
        self._run.keep_alternative("uncommitted", artifact if edits.any() else None, reason)

    def _keep_runner_up(self, edits: Mask) -> None:
        """The result with the edits that are more likely than not to mend something more."""
        belief = self._belief
        wider, artifact = belief.build(
            belief.best | ((belief.effects.help(edits) > 0).mean(0) > 0.5)
        )
        reason = "its further edits were not expected to be worth their risk and their length"
        self._run.keep_alternative(
            "uncommitted", artifact if (wider > edits).any() else None, reason
        )

    def _fold(self, artifact: Artifact, tasks: list[Task]) -> None:
        run = self._run
        if self._folds and (folded := run.spawn(fold(run, artifact)).result()):
            before, after = (self._rewards(each, tasks) for each in (artifact, folded))
            if 2 * len(both := before.keys() & after.keys()) > len(tasks):
                old, new = (fmean(each[task] for task in both) for each in (before, after))
                self._reports.append(settle_fold(run, artifact, folded, old, new))
            else:
                run.keep_alternative("folded", folded, "the run ended before it could be scored")

    def _rewards(self, artifact: Artifact, tasks: list[Task]) -> dict[str, float]:
        """Of as many of the tasks as can be measured."""
        rewards = {}

        async def measure(task: Task) -> None:
            with suppress(SearchEnded, Unmeasured):
                (rollout,) = await self._run.rollouts(artifact, [task])
                rewards[task.id] = rollout.reward

        self._run.gather(map(measure, tasks)).result()
        return rewards

    def _explain(self) -> list[Verdict]:
        belief = self._belief
        judged = verdicts(
            belief,
            grown(self._committed, belief.best.shape),
            self._search.result(),
            self._search.keep_all.wins,
        )
        self._run.explain(evidence(judged))
        return judged


def _ids(run: Run) -> set[str]:
    return {task.id for task in run.train}
