"""The driver in rounds: each worker takes a turn, and then the aggregator steps."""

from __future__ import annotations

from typing import Any

from agentdescent._abilities.lookup import declared
from agentdescent._abilities.optimizers import HasWorkers
from agentdescent._calls.broker import Broker
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.errors import SearchEnded, Unmeasured
from agentdescent._engine.run import EngineRun
from agentdescent._engine.workers import Workers
from agentdescent._store.ledger import CommitRefused


class _NothingAhead:
    in_hand = 0

    def warm_up(self) -> None:
        pass


class Rounds(_NothingAhead):
    """The engine's workers take one turn each, and all wait for the last."""

    def __init__(self, run: EngineRun, workers: Workers) -> None:
        self._run, self._workers = run, workers

    def advance(self) -> list[EvidenceCard]:
        return self._workers.work_together(self._run.head())


class Turns(_NothingAhead):
    """An optimizer's own workers take one turn each, and all wait for the last."""

    def __init__(self, run: EngineRun, broker: Broker, optimizer: Any, n_workers: int) -> None:
        self._run = run
        self._broker, self._optimizer, self._n_workers = broker, optimizer, n_workers

    @property
    def _workers(self) -> int:
        return int(declared(self._optimizer, HasWorkers, self._n_workers))

    def advance(self) -> list[EvidenceCard]:
        self._broker.scheduler.gather(map(self._turn, range(self._workers))).result()
        return []

    async def _turn(self, worker: int) -> None:
        try:
            await self._optimizer.work(worker)
        except (SearchEnded, Unmeasured):
            pass  # the broker has noted either
        except CommitRefused as refusal:
            self._run.note_refusal(refusal)
