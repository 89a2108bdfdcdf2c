"""The search: score the seed, alternate work and steps until a limit, then finalize."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from attrs import evolve

from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.optimizers import (
    HasOwnLimit,
    HasWorkers,
    SupportsAttach,
    SupportsFinalize,
    SupportsWork,
)
from agentdescent._contracts.decisions import CONSTRAINT, MergeReport, Violation
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.errors import ContractError, SearchEnded, Unmeasured
from agentdescent._contracts.results import RoundInfo
from agentdescent._engine.drivers import Driver, driver_for
from agentdescent._engine.held_out import Scored
from agentdescent._engine.reuse.start import start_from_earlier
from agentdescent._engine.run import EngineRun
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._engine.workers import Workers
from agentdescent._store.history import Best, History
from agentdescent._store.ledger import CommitRefused

_NOT_REFUSALS = ("committed", "population-select")


class Search:
    """Building one makes no call."""

    def __init__(self, setup: Setup, runtime: Runtime, history: History) -> None:
        self.run = EngineRun(setup, runtime, history)
        self.best: Scored | None = None
        """What the run would return now, once the seed has been scored."""
        self.aggregator: Any = None
        self.unfunded: str | None = None
        """The budget that failed calls used up before the last gate could be paid for."""
        self._setup, self._settings = setup, setup.settings
        self._runtime, self._broker, self._history = runtime, runtime.broker, history
        self._workers: Workers | None = None
        self._scored: Scored
        """The last head that could be scored."""
        self._leader: Scored
        """The score that a round must beat to count as progress."""
        self._stale_rounds = self._idle_rounds = 0

    def build_aggregator(self) -> None:
        run, setup = self.run, self._setup
        self.aggregator = setup.policies.aggregator(run.ledger, run.verifier, setup.config)
        if not supports(self.aggregator, SupportsWork):
            self._workers = Workers(setup, run, self._runtime)
        elif supports(self.aggregator, HasWorkers) and self._settings.changed("n_workers"):
            run.warn("n_workers has no effect: this aggregator sets its own")
        if supports(self.aggregator, SupportsAttach):
            self.aggregator.attach(run)

    def explore(self, after_round: Callable[[RoundInfo | None], None]) -> str:
        """Search until something ends it, and return what."""
        try:
            start_from_earlier(self._setup, self.run, self._runtime)
            self.build_aggregator()
            self.run.guard.check_seed()  # before the driver can start any work
            driver = driver_for(
                self._settings, self.run, self._runtime, self.aggregator, self._workers
            )
            driver.warm_up()
            self.best = self._scored = self.run.verifier.score_seed(self.run.seed)
            self._score_head()
            self.best = self._leader = self._scored
            after_round(None)
            while not (reason := self._stop_reason(driver)):
                self._play_round(driver)
                after_round(self._close_round())
        except SearchEnded as ended:
            reason = self._runtime.status.halted or self._broker.refused or ended.reason
        return reason

    def finalize(self) -> None:
        """Let the aggregator land its result, which must have a score."""
        if self.best is None:
            return
        held_out, status, began = self.run.verifier, self._runtime.status, self._broker.log.position
        self.run.finalizing = True
        if supports(self.aggregator, SupportsAttach):
            self._runtime.forecast.begin_last_gate(self._setup.policies.extra_rollouts)
        try:
            if supports(self.aggregator, SupportsFinalize):
                self._finalize_aggregator()
        except SearchEnded as ended:
            # The gate may borrow from the test, so failures are to blame only beyond that.
            forecast, lost = self._runtime.forecast, self._runtime.budget.lost_calls
            if not status.halted and forecast.gate_is_owed and lost > forecast.kept:
                self.unfunded = ended.reason
                self.run.warn(
                    f"failed calls left too little for the last gate; raise {ended.reason}"
                )
        except Unmeasured as error:
            if not status.halted:
                held_out.stop_for_last_gate(began, error)
        else:
            if not status.halted:
                held_out.stop_if_blocked()
        with suppress(SearchEnded):
            self._score_head(final=True)
        if violation := self.run.guard.known_violation(self._scored.artifact, self._scored.tasks):
            self._give_up_head(violation)
        if self.run.head().state != self._scored.artifact.state:
            score = "measured" if self.run.pooled else "full held-out"
            self.run.restore(self._scored.artifact, f"the last version with a {score} score")
            self.run.warn("the last edit could not be scored, so it was left out")
        self.best = self._scored

    def best_so_far(self) -> Best:
        run, best = self.run, self.best
        artifact = best.artifact if best else run.seed
        return Best(
            artifact,
            best.seed_reward if best else None,
            best.reward if best else None,
            run.pooled,
            len(best.tasks) if best and run.pooled else None,
            run.explanation,
            dict(run.proposer.flagged),
            {name: a for name, a in run.alternatives.items() if a.rendered != artifact.render()},
        )

    def _finalize_aggregator(self) -> None:
        try:
            self.aggregator.finalize()
        except CommitRefused as refusal:
            self.run.note_refusal(refusal)

    def _give_up_head(self, violation: Violation) -> None:
        """A head can meet the constraints when it is committed, and not on tasks chosen later."""
        run, last = self.run, self._scored
        run.keep_alternative("uncommitted", last.artifact, violation.reason)
        run.warn(f"the result is the seed, since for the last head {violation.reason}")
        run.restore(run.seed, violation.reason)
        run.ledger.promote_to_stable(run.seed.id)
        run.explain(
            evolve(
                edit, kept=False, reason=f"{CONSTRAINT}: with the other edits, {violation.reason}"
            )
            if edit.kept
            else edit
            for edit in run.explanation
        )
        self._scored = Scored(run.seed, last.tasks, last.seed_reward, last.seed_reward)

    def _play_round(self, driver: Driver) -> None:
        broker = self._broker
        before = broker.asked, broker.outstanding
        self._step(driver.advance())
        busy = broker.asked != before[0] or broker.outstanding or driver.in_hand
        self._idle_rounds = 0 if busy else self._idle_rounds + 1
        # Rounds that need no call would go on for ever, and never hear one that is under way.
        broker.scheduler.run_until(
            lambda: not broker.outstanding or (broker.asked, broker.outstanding) != before
        )

    def _step(self, cards: list[EvidenceCard]) -> None:
        self._runtime.status.check()
        for card in cards:
            try:
                self.aggregator.ingest(card)
            except CommitRefused as refusal:
                self.run.note_refusal(refusal)
        try:
            reports = self.aggregator.step()
            if not isinstance(reports, list) or not all(
                isinstance(r, MergeReport) for r in reports
            ):
                raise ContractError(f"step() must return a list of MergeReport, not {reports!r}")
            for report in reports:
                self.run.report(report)
        except Unmeasured:
            pass
        except CommitRefused as refusal:
            self.run.note_refusal(refusal)

    def _score_head(self, final: bool = False) -> None:
        self._scored = self.run.verifier.rescore(self.run.head(), self._scored, final)

    def _close_round(self) -> RoundInfo:
        self._score_head()
        scored, leader = self._scored, self._leader
        improved = self.run.verifier.beats(scored, leader)
        self._stale_rounds = 0 if improved else self._stale_rounds + 1
        # A score on other tasks is no bar for the rounds to come.
        if scored.reward >= leader.reward or scored.tasks != leader.tasks:
            self._leader = scored
        # A population's head is its next parent, which need not be its best.
        if scored is self._leader or not self._history.outcomes["population-select"]:
            self.best = scored
        outcomes = dict(self.run.round_outcomes)
        self.run.round_outcomes.clear()
        row = RoundInfo(
            round=len(self._history.rounds),
            held_out_reward=scored.reward,
            n_items=len(scored.artifact.state),
            committed=outcomes.get("committed", 0),
            rejected=sum(n for category, n in outcomes.items() if category not in _NOT_REFUSALS),
            reasons=outcomes,
            calls=self._runtime.forecast.calls,
        )
        self._history.add(row)
        return row

    def _stop_reason(self, driver: Driver) -> str | None:
        self._runtime.status.check()
        reason = self._broker.decide(self._limit_met, driver)
        if not reason and self._idle_rounds >= self._rounds_in_a_pass():
            reason = "converged"
        if reason:
            self._broker.refuse(reason)
        return reason

    def _limit_met(self, driver: Driver) -> str | None:
        settings, run = self._settings, self.run
        rollouts = self._workers.sampled if self._workers else run.requested_rollouts
        rounds = self._round_limit()
        drained = not driver.in_hand  # cards that are paid for go to the gate first
        reasons = [  # not a dict: an optimizer's own reason may be one of these words
            ("target_reward", run.verifier.reaches_target(self._scored)),
            (self._broker.refused, drained),
            ("max_rollouts", drained and rollouts >= (settings.max_rollouts or math.inf)),
            ("patience", settings.patience and self._stale_rounds >= settings.patience),
            ("rounds", rounds is not None and len(self._history.rounds) >= rounds),
        ]
        return next((name for name, met in reasons if name and met), None)

    def _round_limit(self) -> int | None:
        own_limit = declared(self.aggregator, HasOwnLimit)
        return self._settings.rounds if own_limit else self._settings.round_limit

    def _rounds_in_a_pass(self) -> int:
        tasks = len(self.run.train)
        rounds = -(-tasks // self._settings.n_workers) if self._workers else tasks
        return rounds + self._setup.config.max_wait_rounds
