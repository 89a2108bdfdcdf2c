"""The two drivers. They differ only in when work is issued, and when a step is due."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from agentdescent._contracts.errors import SearchEnded, Unmeasured
from agentdescent._door.door import Door

Work = Callable[[int], Awaitable[None]]


class Schedule(Protocol):
    def advance(self) -> None:
        """Let the workers work until a step is due."""


class Rounds:
    """Every worker takes one turn, and all wait for the last."""

    def __init__(self, door: Door, work: Work, workers: Callable[[], int]) -> None:
        self._door, self._work, self._workers = door, work, workers

    def advance(self) -> None:
        turns = (_turn(self._work, worker) for worker in range(self._workers()))
        self._door.scheduler.gather(turns).result()


class BarrierFree:
    """A worker starts again as soon as it returns, during a step too, while `has_room()`.

    A step is due after as many turns as there are workers.
    """

    def __init__(
        self,
        door: Door,
        work: Work,
        workers: Callable[[], int],
        has_room: Callable[[], bool],
    ) -> None:
        self._door, self._work, self._workers, self._has_room = door, work, workers, has_room
        self._running: set[int] = set()
        self._resting: dict[int, None] = {}
        self._hired = 0
        self._turns = 0

    def advance(self) -> None:
        self._fill()
        self._door.scheduler.run_until(self._due)
        self._turns = 0

    def _due(self) -> bool:
        return not self._running or (self._turns >= self._hired and not self._door.refused)

    def _fill(self) -> None:
        while self._hired < self._workers():
            self._resting[self._hired] = None
            self._hired += 1
        if not self._door.refused and self._has_room():
            resting, self._resting = self._resting, {}
            for worker in resting:
                self._running.add(worker)
                self._door.scheduler.spawn(self._keep_turn(worker))

    async def _keep_turn(self, worker: int) -> None:
        asked = self._door.asked
        await _turn(self._work, worker)
        self._running.remove(worker)
        self._resting[worker] = None
        if self._door.asked != asked:  # one that found nothing to do waits for another's news
            self._turns += 1
            self._fill()


async def _turn(work: Work, worker: int) -> None:
    with suppress(SearchEnded, Unmeasured):  # the door has noted either
        await work(worker)
