"""The barrier-free schedule of the engine's own workers."""

from __future__ import annotations

import math
from collections import deque

from agentdescent._contracts.edits import EvidenceCard
from agentdescent._door.door import Door
from agentdescent._engine.schedules.lookahead import Batch, Lookahead
from agentdescent._engine.workers import Workers

_CALLS_IN_A_TURN = 5
"""A turn waits for three calls in a row, each the slowest of a few: about five mean calls."""
_LONGEST_LEAD = 3
_SLOTS_FOR_A_SPARE_ROUND = 32
"""While a slot is idle, spare rounds race those that are held up by a straggler."""
_MOST_ROUNDS_IN_HAND, _MORE_FOR_A_SPARE_ROUND = 12, 3


class Conveyor:
    """Workers make the next batches of cards while earlier ones are judged.

    A batch holds a round's worth of turns, whichever finished first. Rounds start just early
    enough for the gate never to wait, and only if the budget covers every gate ahead of them.
    """

    def __init__(self, door: Door, workers: Workers, lookahead: Lookahead, n_workers: int) -> None:
        self._door, self._workers, self._lookahead = door, workers, lookahead
        self._round_size = 2 * n_workers + workers.crews
        self._batches: deque[Batch] = deque()
        self._turns: list[list[EvidenceCard]] = []
        self._stepping = False
        self._started = self._making = 0
        door.scheduler.on_idle = self._top_up

    @property
    def in_hand(self) -> int:
        return self._making + len(self._batches) - self._stepping

    def warm_up(self) -> None:
        """Send the seed's held-out calls among the first rounds', so that a gate can follow."""
        door, lookahead = self._door, self._lookahead
        self._top_up()
        door.scheduler.run_until(lambda: lookahead.head_is_sent or not door.outstanding)

    def advance(self) -> list[EvidenceCard]:
        if self._stepping:
            self._lookahead.learn(self._batches.popleft())
            self._stepping = False
        if not self.in_hand:
            self._start_round()
        self._door.scheduler.run_until(lambda: self._batches)
        self._stepping = True
        return self._batches[0].cards

    def _top_up(self) -> None:
        if self._door.outstanding <= self._door.terms["slots"]:
            self._lookahead.fill(self._batches)
            if self._wants_a_round():
                self._start_round()

    def _wants_a_round(self) -> bool:
        door, gate, slots = self._door, self._workers.gate_size, self._door.terms["slots"]
        if door.refused or self._started >= (door.terms["rounds"] or math.inf):
            return False
        spare = slots // _SLOTS_FOR_A_SPARE_ROUND
        if not self._lookahead.active:
            lead, ahead, unsent = 1, self.in_hand, 0
        else:
            lead = min(_LONGEST_LEAD, 1 + round(_CALLS_IN_A_TURN * slots / gate))
            lead += spare * (door.outstanding < slots)
            ahead, unsent = self._making + self._lookahead.waiting, self._lookahead.unsent
        if ahead >= lead or self.in_hand >= _MOST_ROUNDS_IN_HAND + _MORE_FOR_A_SPARE_ROUND * spare:
            return False
        owed = unsent + (ahead + 1) * gate + (self._making + 1) * self._round_size
        return door.rollouts_left >= owed

    def _start_round(self) -> None:
        self._started += 1
        self._making += 1
        for crew in range(self._workers.crews):
            self._door.scheduler.spawn(self._turn(crew))

    async def _turn(self, crew: int) -> None:
        cards = await self._workers.work(crew, self._lookahead.likely_head(self._batches))
        self._turns.append(cards)
        if len(self._turns) == self._workers.crews:
            self._batches.append(Batch([card for cards in self._turns for card in cards]))
            self._turns = []
            self._making -= 1
