"""The barrier-free driver: workers go on while the aggregator steps."""

from __future__ import annotations

import math
from collections import deque
from typing import Any

from agentdescent._calls.broker import Broker
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._engine.drivers.prefetch import Batch, Prefetcher
from agentdescent._engine.drivers.rounds import Turns
from agentdescent._engine.run import EngineRun
from agentdescent._engine.workers import Workers

_CALLS_IN_A_TURN = 5
"""How long a turn takes, in mean calls: it waits three times, each for the slowest of a few."""
_LONGEST_LEAD = 3
"""The most rounds that workers may be ahead of the gate."""
_SLOTS_FOR_A_SPARE_ROUND = 32
"""With many slots, extra rounds start while some are idle, since one slow call holds up a round."""
_MOST_ROUNDS_IN_HAND, _MORE_FOR_A_SPARE_ROUND = 12, 3


class BarrierFree:
    """The engine's workers make the next batches of cards while earlier ones are judged.

    A batch holds a round's worth of turns, whichever finished first. Rounds start just early
    enough for the gate never to wait, and only if the budget covers every gate ahead of them.
    """

    def __init__(self, broker: Broker, workers: Workers, prefetcher: Prefetcher) -> None:
        self._broker, self._workers, self._prefetcher = broker, workers, prefetcher
        self._round_size = workers.round_size
        self._batches: deque[Batch] = deque()
        self._turns: list[list[EvidenceCard]] = []
        self._stepping = False
        self._started = self._making = 0
        broker.scheduler.on_idle = self._top_up

    @property
    def in_hand(self) -> int:
        return self._making + len(self._batches) - self._stepping

    def warm_up(self) -> None:
        """Send the seed's held-out calls among the first rounds', so that a gate can follow."""
        broker, prefetcher = self._broker, self._prefetcher
        self._top_up()
        broker.scheduler.run_until(lambda: prefetcher.head_is_sent or not broker.outstanding)

    def advance(self) -> list[EvidenceCard]:
        if self._stepping:
            self._prefetcher.learn(self._batches.popleft())
            self._stepping = False
        if not self.in_hand:
            self._start_round()
        self._broker.scheduler.run_until(lambda: self._batches)
        self._stepping = True
        return self._batches[0].cards

    def _top_up(self) -> None:
        if self._broker.outstanding <= self._broker.terms["slots"]:
            self._prefetcher.fill(self._batches)
            if self._wants_a_round():
                self._start_round()

    def _wants_a_round(self) -> bool:
        broker, gate, slots = self._broker, self._workers.gate_size, self._broker.terms["slots"]
        if broker.refused or self._started >= (broker.terms["rounds"] or math.inf):
            return False
        spare = slots // _SLOTS_FOR_A_SPARE_ROUND
        if not self._prefetcher.active:
            lead, ahead, unsent = 1, self.in_hand, 0
        else:
            lead = min(_LONGEST_LEAD, 1 + round(_CALLS_IN_A_TURN * slots / gate))
            lead += spare * (broker.outstanding < slots)
            ahead, unsent = self._making + self._prefetcher.waiting, self._prefetcher.unsent
        if ahead >= lead or self.in_hand >= _MOST_ROUNDS_IN_HAND + _MORE_FOR_A_SPARE_ROUND * spare:
            return False
        owed = unsent + (ahead + 1) * gate + (self._making + 1) * self._round_size
        return broker.rollouts_left >= owed

    def _start_round(self) -> None:
        self._started += 1
        self._making += 1
        for group in range(self._workers.groups):
            self._broker.scheduler.spawn(self._turn(group))

    async def _turn(self, group: int) -> None:
        cards = await self._workers.work(group, self._prefetcher.likely_head(self._batches))
        self._turns.append(cards)
        if len(self._turns) == self._workers.groups:
            self._batches.append(Batch([card for cards in self._turns for card in cards]))
            self._turns = []
            self._making -= 1


class BarrierFreeTurns(Turns):
    """An optimizer's worker starts again as soon as it returns, during a step too.

    A step is due after as many turns as there are workers.
    """

    def __init__(self, run: EngineRun, broker: Broker, optimizer: Any, n_workers: int) -> None:
        super().__init__(run, broker, optimizer, n_workers)
        self._running: set[int] = set()
        self._resting: dict[int, None] = {}
        self._hired = 0
        self._turns = 0

    def advance(self) -> list[EvidenceCard]:
        self._fill()
        self._broker.scheduler.run_until(self._due)
        self._turns = 0
        return []

    def _due(self) -> bool:
        return not self._running or (self._turns >= self._hired and not self._broker.refused)

    def _fill(self) -> None:
        while self._hired < self._workers:
            self._resting[self._hired] = None
            self._hired += 1
        if not self._broker.refused:
            resting, self._resting = self._resting, {}
            for worker in resting:
                self._running.add(worker)
                self._broker.scheduler.spawn(self._keep_turn(worker))

    async def _keep_turn(self, worker: int) -> None:
        asked = self._broker.asked
        await self._turn(worker)
        self._running.remove(worker)
        self._resting[worker] = None
        if self._broker.asked != asked:  # an idle worker rests until another has finished a turn
            self._turns += 1
            self._fill()
