"""Runs the search, and commits its best set: now and then, and at the end."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from agentdescent import Artifact, EvidenceCard, MergeReport, Run, Unmeasured
from agentdescent_credit._model.arrays import Mask, grown
from agentdescent_credit._modelled.explanation import verdicts
from agentdescent_credit._modelled.landing import FEWEST_SCORED, MOST_SCORED, Landing
from agentdescent_credit._modelled.recovery import recover
from agentdescent_credit._modelled.search import Search
from agentdescent_credit._modelled.sets import ModelledSets
from agentdescent_credit._sieve import CUT_SHORT, Sieve, reserve_for_culprits
from agentdescent_credit._text.fold import FOLD_CALLS, could_fold
from agentdescent_credit._verdicts import Verdict, dropped, evidence

_FOR_SCORING = 0.05
"""The share of the budget that is kept to score the result, and twice over to judge its fold."""
_FOR_CONSTRAINTS, _MOST_FOR_CONSTRAINTS = 0.08, 100
"""Constraints are checked on the same tasks throughout: this share of the budget, or this many."""
_LEAST_FOR_A_FOLD = 80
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
        self._could_fold = could_fold(run)
        self._sets = ModelledSets(self._search)
        self._sieve, size = Sieve(run, self._sets), FEWEST_SCORED
        if run.constrained:
            share = _FOR_CONSTRAINTS * run.calls_left / run.calls_per_rollout
            size = int(np.clip(share, FEWEST_SCORED, _MOST_FOR_CONSTRAINTS))
        run.score_on(self._search.tasks[:size])
        self._reserve()

    @property
    def workers(self) -> int:
        # With no barrier, spare ones keep calls ready for the slots while the model is fitted.
        return self._run.slots + self._run.asynchronous * (self._run.slots // 2)

    async def work(self) -> None:
        job = self._checkpoint if self._checkpoint_is_due() else self._search.next()
        # If the best set breaks a constraint, the search is not over.
        if not job and not self._busy and self._sieve.is_due():
            job = self._sieve.passing_set
        if job:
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
            self._offer(belief.best, "it is the best set so far, and has not been scored")
        reports, self._reports = self._reports, []
        return reports

    def finalize(self) -> None:
        run, belief = self._run, self._belief
        self._take_in()
        if not belief.cases:
            return
        self._search.settle()
        landing = Landing(run, self._search, self._folds)
        self._offer(belief.best, "the run ended before it could be scored")
        try:
            passing = self._passing_set(landing) if run.constrained else self._search.result()
            if passing is None:
                return
            wanted = self._search.result() if landing.reason else passing
            edits = landing.choose(passing)
            self._commit(*belief.build(edits))
            if np.array_equal(edits, wanted):
                self._offer_more(edits)
            else:
                self._offer(wanted, landing.reason)
            if report := landing.fold():
                self._reports.append(report)
        finally:
            judged = self._explain(landing.reason)
            reports = [dropped(v.diff, v.reason) for v in judged if not v.kept]
            for report in self._reports + reports:
                run.report(report)

    def _passing_set(self, landing: Landing) -> Mask | None:
        """As much of the result as meets the constraints, or `None` to leave the head as it is."""
        landing.reason = "the run ended before it could be checked against the constraints"
        try:
            edits = self._run.spawn(self._sieve.passing_set()).result()
        except Unmeasured:
            landing.reason = "too many calls failed under it"
            return None
        finally:
            self._offer(self._belief.best, landing.reason)
        landing.reason = CUT_SHORT if self._sieve.cut_short else ""
        return self._sets.mask(edits)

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
        self._folds = self._could_fold and budget >= _LEAST_FOR_A_FOLD
        share = _FOR_SCORING * (1 + self._folds) * budget
        size = math.ceil(min(max(share, FEWEST_SCORED), MOST_SCORED, len(self._search.tasks)))
        size = len(run.held_out) if run.constrained else size
        scoring = 2 * size + FOLD_CALLS if self._folds else size
        run.reserve(scoring + reserve_for_culprits(run, budget))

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
        if run.constrained:
            edits, artifact = self._belief.build(self._sets.mask(await self._sieve.passing_set()))
            if await run.violation(artifact):  # another worker has barred one of its edits
                return
        self._commit(edits, artifact)
        self._search.refit()
        self._explain()

    def _commit(self, edits: Mask, artifact: Artifact) -> None:
        run, head, self._committed = self._run, self._run.head(), edits
        if artifact.state != head.state:
            reason = f"the best set of {edits.sum()} among {len(edits)} edits"
            report = MergeReport(head.id, head.diff(artifact), fused=True, reason=reason)
            report.considered, report.committed_version = len(edits), run.commit(artifact, reason)
            self._reports.append(report)

    def _offer(self, edits: Mask, reason: str) -> None:
        edits, artifact = self._belief.build(edits)
        self._run.keep_alternative("uncommitted", artifact if edits.any() else None, reason)

    def _offer_more(self, kept: Mask) -> None:
        """The best set, with the edits that are more likely than not to mend something more."""
        belief = self._belief
        wider = belief.best | ((belief.effects.help(kept) > 0).mean(0) > 0.5)
        reason = "what it adds was not shown to be worth its risk and its length"
        self._offer(wider & (wider > kept).any(), reason)

    def _explain(self, refusal: str = "") -> list[Verdict]:
        belief, search = self._belief, self._search
        kept = grown(self._committed, belief.best.shape)
        judged = verdicts(belief, kept, search.result(), refusal, search.keep_all.wins)
        self._run.explain(evidence(judged))
        return judged
