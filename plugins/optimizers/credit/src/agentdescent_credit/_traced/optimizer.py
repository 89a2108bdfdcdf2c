"""Its workers run experiments, and the edits that those support go to the gate seldom."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from agentdescent import (
    AcceptancePolicy,
    AcceptDecision,
    Artifact,
    EvidenceCard,
    MergeReport,
    Pending,
    Run,
    SearchEnded,
    Unmeasured,
)
from agentdescent.abilities import HasExtraRollouts, declared
from agentdescent_credit._sieve import CUT_SHORT, Sieve, reserve_for_culprits
from agentdescent_credit._text.fold import FOLD_CALLS, could_fold, fold, settle_fold
from agentdescent_credit._traced.agenda import Agenda, Experiment
from agentdescent_credit._traced.edits import Edits, EditSet
from agentdescent_credit._traced.explanation import verdicts
from agentdescent_credit._traced.lab import Lab
from agentdescent_credit._traced.sets import TracedSets, set_of
from agentdescent_credit._traced.trials import Trials
from agentdescent_credit._verdicts import CONSTRAINT, dropped, evidence

_FIRST_GATE = 2
"""The search runs this many times the held-out set before its first gate."""
_GATE_SPACING = 4
_GATES_LEFT, _TASKS_LEFT = 20, 0.3
"""A gate in mid-run needs budget for this many more, and this share of the tasks still unmet."""
_FOR_SCORING, _SCORED = 0.05, (8, 100)
"""With no gate: the share of the budget for scoring a commit, and the fewest and most tasks."""
_FOR_A_SMALLER_SET, _FOR_A_FOLD = 0.05, 0.25
"""The most of the budget that is kept for a second gate: of a smaller set, or of a fold."""


class TracingOptimizer:
    """With no gate, the rows are pooled, and a few of them are scored for each commit."""

    def __init__(self, run: Run, gate: AcceptancePolicy | None) -> None:
        if gate is None:
            size = np.clip(_FOR_SCORING * run.calls_left / run.calls_per_rollout, *_SCORED)
            run.score_on(run.rng.sample(list(run.train), min(int(size), len(run.train))))
        self._run, self._gate, self._edits = run, gate, Edits(run.head())
        self._lab = Lab(run, self._edits)
        self._trials = Trials(self._lab)
        self._agenda = Agenda(self._lab, self._trials)
        self._inbox: deque[EvidenceCard] = deque()
        self._reports: list[MergeReport] = []
        self._committed: EditSet = 0
        self._judged: set[EditSet] = {0}
        self._refused: EditSet = 0
        self._undecided: EditSet = 0
        self._busy = self._ended = 0
        self._idle_at: tuple[int, int, EditSet] | None = None
        self._gate_size = len(run.held_out) + declared(gate, HasExtraRollouts, 0)
        self._next_gate = _FIRST_GATE * self._gate_size
        self._folds = could_fold(run)
        second = self._gate_size + FOLD_CALLS * self._folds
        share = _FOR_A_FOLD if self._folds else _FOR_A_SMALLER_SET
        self._second_gate = second * (second <= share * self._lab.rollouts_left)
        self._sieve = Sieve(run, TracedSets(self._lab, self._supported))
        self._next_sifting = self._next_gate
        self._reserve(True)
        if run.asynchronous and not run.constrained:  # the seed must first be seen to meet them
            scoring = run.scores(run.seed)
            for _ in range(run.slots):
                run.spawn(self._work_during(scoring))

    @property
    def workers(self) -> int:
        # With no barrier, a few spare ones keep a call ready for each slot that comes free.
        return self._run.slots + self._run.asynchronous * (self._run.slots // 8)

    async def work(self) -> None:
        due = self._last_gate() or self._checkpoint() or self._sifting()
        if experiment := due or self._next_experiment():
            await self._conduct(experiment)
        elif not self._busy and self._sieve.is_due():  # if an edit must go, the search is not over
            await self._conduct(self._sift)
        elif not self._busy and not self._inbox:
            self._run.stop("converged")

    def ingest(self, card: EvidenceCard) -> None:
        """It joins the working set with no trial."""
        self._inbox.append(card)

    def step(self) -> list[MergeReport]:
        if self._run.constrained:  # a resumed run may have another budget
            self._reserve(True)
        return self._take_reports()

    def _take_reports(self) -> list[MergeReport]:
        while self._inbox:
            self._trials.admit(self._inbox.popleft().diff, self._edits.live)
        reports, self._reports = self._reports, []
        reports += [dropped(diff, f"{word}: {why}") for diff, word, why in self._lab.drops]
        self._lab.drops.clear()
        return reports

    def finalize(self) -> None:
        run, supported = self._run, self._supported()
        try:
            self._offer(supported, "the run ended before the gate could judge it")
            if run.constrained:
                supported = self._passing_set()
            # Edits that came after the last gate are not worth what was kept for a second one.
            spare = self._lab.rollouts_left - self._second_gate
            if not self._last_gate_passed or spare >= self._gate_size:
                self._land(supported)
            if self._sieve.cut_short:
                self._offer(self._supported(), CUT_SHORT)
            elif self._committed == supported:
                self._offer(0, "")
            if self._folds and self._committed:
                with suppress(SearchEnded, Unmeasured):
                    run.spawn(self._fold()).result()
        finally:
            for report in self._take_reports():
                run.report(report)
            self._explain()

    def _passing_set(self) -> EditSet:
        try:
            return set_of(self._run.spawn(self._sieve.passing_set()).result())
        finally:
            self._offer(self._supported(), "the run ended before the gate could judge it")

    def _sifting(self) -> Experiment | None:
        """An edit that breaks a constraint is best found while another can still replace it."""
        if not self._run.constrained or self._lab.rollouts < self._next_sifting:
            return None
        self._next_sifting = 2 * self._lab.rollouts
        return self._sift if self._lab.rollouts_left >= _GATE_SPACING * self._gate_size else None

    async def _sift(self) -> None:
        await self._sieve.passing_set()

    def _land(self, supported: EditSet) -> None:
        for candidate in (self._undecided, supported):
            if self._committed != supported:
                self._run.spawn(self._submit(candidate)).result()
        if self._committed != supported:
            self._offer(supported, "the gate turned it down")
            self._submit_smaller(supported)

    def _offer(self, edits: EditSet, reason: str) -> None:
        artifact = self._edits.artifact(edits) if edits else None
        self._run.keep_alternative("uncommitted", artifact, reason)

    def _submit_smaller(self, refused: EditSet) -> None:
        """Those edits that fixed other tasks, and then ever fewer, until the gate takes a set."""
        edits = self._edits
        ranked = sorted(edits.among(refused), key=lambda edit: len(edit.broke) - len(edit.fixed))
        halves = [ranked[: len(ranked) >> cut] for cut in range(1, len(ranked).bit_length())]
        for wanted in (refused & edits.proven, *(sum(e.bit for e in half) for half in halves)):
            if (candidate := edits.valid(wanted)) & ~self._committed:
                self._run.spawn(self._submit(candidate)).result()
                if self._committed == candidate:
                    return

    async def _fold(self) -> None:
        """The fold must score no worse than the head, and pass the gate against the seed."""
        run, head = self._run, self._run.head()
        if self._lab.rollouts_left >= self._gate_size and (folded := await fold(run, head)):
            decision = await self._judge(run.seed, folded)
            before, after = map(fmean, await run.gather(map(run.scores, (head, folded))))
            refusal = "" if decision.accept else decision.detail or "the gate turned it down"
            self._reports.append(settle_fold(run, head, folded, before, after, refusal))

    def _next_experiment(self) -> Experiment | None:
        """If nothing has changed since the agenda last had no work, it is not searched again."""
        if (now := (self._lab.rollouts, self._ended, self._edits.live)) == self._idle_at:
            return None
        experiment = self._agenda.next()
        self._idle_at = None if experiment else now
        return experiment

    async def _work_during(self, scoring: Pending[Any]) -> None:
        """Fill the slots that the seed's last held-out tasks leave empty."""
        with suppress(SearchEnded, Unmeasured):
            while not scoring.done():
                # No advice is bought until the solver has been seen to work.
                works = any(not case.rollout.problem for case in self._lab.cases.values())
                if not (experiment := self._agenda.next() if works else self._agenda.meet()):
                    return
                await self._conduct(experiment)

    async def _conduct(self, experiment: Experiment) -> None:
        self._busy += 1
        try:
            await experiment()
        finally:
            self._busy -= 1
            self._ended += 1

    def _reserve(self, held: bool) -> None:
        self._reserved, self._last_gate_passed = held, False
        self._run.reserve(0)
        culprits = reserve_for_culprits(self._run, self._lab.rollouts_left + self._lab.rollouts)
        self._run.reserve(self._gate_size * held + self._second_gate + culprits)

    def _last_gate(self) -> Experiment | None:
        """With no barrier, the last gate starts while the last experiments end."""
        run, left = self._run, self._lab.rollouts_left
        if not self._reserved and left > 2 * (self._gate_size + run.slots):  # a larger budget
            self._reserve(True)
        # Under constraints, the other workers would spend what is kept to find a culprit.
        if run.constrained or not (run.asynchronous and self._reserved and left < run.slots):
            return None
        if (supported := self._supported()) in self._judged:
            return None  # a trial under way may yet need the reserve
        self._reserve(False)
        return partial(self._submit_last, supported)

    async def _submit_last(self, edits: EditSet) -> None:
        try:
            await self._submit(edits)
            self._last_gate_passed = self._committed == edits
        except Unmeasured:  # most of this gate is paid for, and no budget is left for another
            self._undecided = edits
        finally:
            if edits not in self._judged:
                self._run.reserve(self._gate_size + self._second_gate)

    def _checkpoint(self) -> Experiment | None:
        """A gate, if one is due, so that a run that is stopped has something to show.

        The last gate compares the result with this checkpoint. If little gain were left to make,
        noise could refuse the result, so checkpoints are taken only early in a run.
        """
        spent = self._lab.rollouts
        if spent < self._next_gate:
            return None
        self._next_gate = _GATE_SPACING * spent
        left, unmet = self._lab.rollouts_left, 1 - len(self._lab.cases) / len(self._run.train)
        if left < max(2 * spent, _GATES_LEFT * self._gate_size) or unmet < _TASKS_LEFT:
            return None
        if self._run.constrained:
            return self._submit_passing
        return partial(self._submit, self._supported())

    async def _submit_passing(self) -> None:
        await self._submit(set_of(await self._sieve.passing_set()))

    def _supported(self) -> EditSet:
        """The live edits that are expected to fix more than they break."""
        edits, live = self._edits, self._edits.among(self._edits.live)
        if edits.pardoned:
            return edits.valid(edits.live)
        risks = self._lab.searches.large_rates() * self._lab.passing.share
        return edits.valid(
            sum(e.bit for e in live if risks[e.index] < e.promise * (1 + len(e.fixed)))
        )

    async def _judge(self, base: Artifact, candidate: Artifact) -> AcceptDecision:
        if self._gate is not None:
            return await self._run.judge(self._gate, base, candidate)
        await self._run.scores(candidate)
        if violation := await self._run.violation(candidate):
            return AcceptDecision(False, CONSTRAINT, violation.reason)
        return AcceptDecision(True, "committed", "the edits that are expected to help")

    async def _submit(self, edits: EditSet) -> None:
        if edits in self._judged:
            return
        run, head, candidate = self._run, self._run.head(), self._edits.artifact(edits)
        decision = await self._judge(head, candidate)
        self._judged.add(edits)
        report = MergeReport(
            head.id,
            fused=True,
            considered=edits.bit_count(),
            prob_improve=decision.p_improve,
            reason=decision.detail,
            category=decision.category,
        )
        if decision.accept:
            report.accepted, self._committed = head.diff(candidate), edits
            report.committed_version = run.commit(candidate, decision.detail)
        else:
            self._refused |= edits
        self._reports.append(report)
        self._explain()

    def _explain(self) -> None:
        rejected = self._trials.rejected.values()
        judged = verdicts(self._lab, self._committed, self._refused, rejected)
        self._run.explain(evidence(judged))
