"""The search: score the seed, alternate work and steps until a limit, then finalize."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from statistics import fmean
from typing import Any

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import MergeReport
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.errors import BackendError, ContractError, SearchEnded, Unmeasured
from agentdescent._contracts.results import RoundInfo
from agentdescent._door.failures import CRASH
from agentdescent._engine.blueprint import Blueprint
from agentdescent._engine.calls import Calls
from agentdescent._engine.run import EngineRun
from agentdescent._engine.schedules import Schedule, schedule_for
from agentdescent._engine.workers import Workers
from agentdescent._store.chronicle import Chronicle, Standing

_NOT_REFUSALS = ("committed", "population-select")


class Search:
    """Building one makes no call."""

    def __init__(self, blueprint: Blueprint, calls: Calls, chronicle: Chronicle) -> None:
        self.run = EngineRun(blueprint, calls, chronicle)
        self.seed_reward: float | None = None
        self.reward: float | None = None
        self.standing = Standing(self.run.seed)
        self.aggregator: Any = None
        self._blueprint, self._settings = blueprint, blueprint.settings
        self._calls, self._door, self._chronicle = calls, calls.door, chronicle
        self._workers: Workers | None = None
        self._scored: Artifact = self.run.seed
        self._best = -1.0
        self._stale_rounds = self._idle_rounds = 0

    def seat_aggregator(self) -> None:
        run, blueprint = self.run, self._blueprint
        self.aggregator = blueprint.seating.aggregator(run.ledger, run.verifier, blueprint.config)
        if not hasattr(self.aggregator, "work"):
            self._workers = Workers(blueprint, run, self._door)
        elif hasattr(self.aggregator, "workers") and self._settings.changed("n_workers"):
            self._door.warnings["n_workers has no effect: this aggregator sets its own"] = None

    def attach(self) -> None:
        if hasattr(self.aggregator, "attach"):
            self.aggregator.attach(self.run)

    def explore(self, after_round: Callable[[RoundInfo | None], None]) -> str:
        """Search until something ends it, and return what."""
        try:
            self.seat_aggregator()
            self.attach()
            schedule = schedule_for(
                self._settings, self.run, self._calls, self.aggregator, self._workers
            )
            schedule.warm_up()
            self._score_seed()
            after_round(None)
            while not (reason := self._stop_reason(schedule)):
                self._play_round(schedule)
                after_round(self._close_round())
        except SearchEnded as ended:
            reason = self._door.halted or self._door.refused or ended.reason
        return reason

    def finalize(self) -> None:
        """Let the aggregator land its result, which must have a full held-out score."""
        if self.seed_reward is None:
            return
        if hasattr(self.aggregator, "finalize"):
            with suppress(SearchEnded, Unmeasured):
                self.aggregator.finalize()
        with suppress(SearchEnded):
            self._score_head()
        if self.run.head().state != self._scored.state:
            self.run.commit(self._scored, "the last version with a full held-out score")
            self._door.warnings["the last edit could not be scored, so it was left out"] = None
        self.standing = Standing(self._scored, self.seed_reward, self.reward)

    def _score_seed(self) -> None:
        run = self.run
        try:
            scores = run.scores(run.seed).result()
        except Unmeasured as error:
            self._door.halt("error", BackendError(f"the seed cannot be scored: {error}"))
        self._door.check()
        rollouts = self._calls.rollouts(run.seed, run.held_out).result()
        if all(rollout.problem == CRASH for rollout in rollouts):
            self._door.blame_outage("solver", f"no task could be run. {rollouts[0].feedback}")
            self._door.check()
        self.seed_reward = self.reward = self._best = fmean(scores)
        self._score_head()
        self.standing = Standing(self._scored, self.seed_reward, self.reward)

    def _play_round(self, schedule: Schedule) -> None:
        door = self._door
        before = door.asked, door.outstanding
        self._step(schedule.advance())
        busy = door.asked != before[0] or door.outstanding or schedule.in_hand
        self._idle_rounds = 0 if busy else self._idle_rounds + 1
        # Rounds that need no call would go on for ever, and never hear one that is under way.
        door.scheduler.run_until(
            lambda: not door.outstanding or (door.asked, door.outstanding) != before
        )

    def _step(self, cards: list[EvidenceCard]) -> None:
        self._door.check()
        for card in cards:
            self.aggregator.ingest(card)
        with suppress(Unmeasured):
            reports = self.aggregator.step()
            if not isinstance(reports, list) or not all(
                isinstance(r, MergeReport) for r in reports
            ):
                raise ContractError(f"step() must return a list of MergeReport, not {reports!r}")
            for report in reports:
                self.run.report(report)

    def _score_head(self) -> None:
        if (head := self.run.head()) is not self._scored:
            with suppress(Unmeasured):
                self.reward, self._scored = fmean(self.run.scores(head).result()), head

    def _close_round(self) -> RoundInfo:
        self._score_head()
        reward = self.reward or 0.0
        self._stale_rounds = 0 if reward > self._best else self._stale_rounds + 1
        self._best = max(self._best, reward)
        # A population's head is its next parent, which need not be its best.
        if reward == self._best or not self._chronicle.outcomes["population-select"]:
            self.standing = Standing(self._scored, self.seed_reward, reward)
        outcomes = dict(self.run.round_outcomes)
        self.run.round_outcomes.clear()
        row = RoundInfo(
            round=len(self._chronicle.rounds),
            held_out_reward=reward,
            n_items=len(self._scored.state),
            committed=outcomes.get("committed", 0),
            rejected=sum(n for category, n in outcomes.items() if category not in _NOT_REFUSALS),
            reasons=outcomes,
            calls=self._door.forecast.calls,
        )
        self._chronicle.add(row)
        return row

    def _stop_reason(self, schedule: Schedule) -> str | None:
        door, settings, run = self._door, self._settings, self.run
        door.check()
        converged = self._idle_rounds >= self._rounds_in_a_pass()
        if door.replaying and not converged:  # the limits may since have been lowered
            return None
        rollouts = self._workers.sampled if self._workers else run.requested_rollouts
        rounds, target = self._round_limit(), settings.target_reward
        drained = not schedule.in_hand  # cards that are paid for go to the gate first
        reasons = [  # not a dict: an optimizer's own reason may be one of these words
            ("target_reward", target is not None and (self.reward or 0) >= target),
            (door.refused, drained),
            ("max_rollouts", drained and rollouts >= (settings.max_rollouts or math.inf)),
            ("patience", settings.patience and self._stale_rounds >= settings.patience),
            ("rounds", rounds is not None and len(self._chronicle.rounds) >= rounds),
            ("converged", converged),
        ]
        return next((door.refuse(name) for name, met in reasons if name and met), None)

    def _round_limit(self) -> int | None:
        own_limit = getattr(self.aggregator, "own_limit", False)
        return self._settings.rounds if own_limit else self._settings.round_limit

    def _rounds_in_a_pass(self) -> int:
        tasks = len(self.run.train)
        rounds = -(-tasks // self._settings.n_workers) if self._workers else tasks
        return rounds + self._blueprint.config.max_wait_rounds
