"""Schedules in which a step follows a turn by each worker."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.errors import SearchEnded, Unmeasured
from agentdescent._door.door import Door
from agentdescent._engine.run import EngineRun
from agentdescent._engine.workers import Workers


class _NothingAhead:
    in_hand = 0

    def warm_up(self) -> None:
        pass


class Rounds(_NothingAhead):
    """The engine's workers take one turn each, and all wait for the last."""

    def __init__(self, run: EngineRun, workers: Workers) -> None:
        self._run, self._workers = run, workers

    def advance(self) -> list[EvidenceCard]:
        head, workers = self._run.head(), self._workers
        turns = self._run.gather(workers.work(crew, head) for crew in range(workers.crews))
        return [card for cards in turns.result() for card in cards]


class Turns(_NothingAhead):
    """An optimizer's own workers take one turn each, and all wait for the last."""

    def __init__(self, door: Door, optimizer: Any, n_workers: int) -> None:
        self._door, self._optimizer, self._n_workers = door, optimizer, n_workers

    @property
    def _workers(self) -> int:
        return int(getattr(self._optimizer, "workers", self._n_workers))

    def advance(self) -> list[EvidenceCard]:
        self._door.scheduler.gather(map(self._turn, range(self._workers))).result()
        return []

    async def _turn(self, worker: int) -> None:
        with suppress(SearchEnded, Unmeasured):  # the door has noted either
            await self._optimizer.work(worker)


class FreeTurns(Turns):
    """An optimizer's worker starts again as soon as it returns, during a step too.

    A step is due after as many turns as there are workers.
    """

    def __init__(self, door: Door, optimizer: Any, n_workers: int) -> None:
        super().__init__(door, optimizer, n_workers)
        self._running: set[int] = set()
        self._resting: dict[int, None] = {}
        self._hired = 0
        self._turns = 0

    def advance(self) -> list[EvidenceCard]:
        self._fill()
        self._door.scheduler.run_until(self._due)
        self._turns = 0
        return []

    def _due(self) -> bool:
        return not self._running or (self._turns >= self._hired and not self._door.refused)

    def _fill(self) -> None:
        while self._hired < self._workers:
            self._resting[self._hired] = None
            self._hired += 1
        if not self._door.refused:
            resting, self._resting = self._resting, {}
            for worker in resting:
                self._running.add(worker)
                self._door.scheduler.spawn(self._keep_turn(worker))

    async def _keep_turn(self, worker: int) -> None:
        asked = self._door.asked
        await self._turn(worker)
        self._running.remove(worker)
        self._resting[worker] = None
        if self._door.asked != asked:  # one that found nothing to do waits for another's news
            self._turns += 1
            self._fill()
