"""The two drivers. They differ only in when work is issued, and when a step is due."""

from __future__ import annotations

from typing import Any, Protocol

from agentdescent._abilities.lookup import declared
from agentdescent._abilities.optimizers import HasWorkers
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._engine.drivers.barrier_free import BarrierFree, BarrierFreeTurns
from agentdescent._engine.drivers.prefetch import Prefetcher
from agentdescent._engine.drivers.rounds import Rounds, Turns
from agentdescent._engine.run import EngineRun
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.settings import Settings
from agentdescent._engine.workers import Workers
from agentdescent._pipeline.aggregator import Aggregator


class Driver(Protocol):
    @property
    def in_hand(self) -> int:
        """Work that has begun, and that a later step has yet to see."""

    def warm_up(self) -> None:
        """Start whatever may go on while the seed is scored."""

    def advance(self) -> list[EvidenceCard]:
        """Let the workers work until a step is due, and return the cards for it."""


def driver_for(
    settings: Settings, run: EngineRun, runtime: Runtime, aggregator: Any, workers: Workers | None
) -> Driver:
    """`workers` are the engine's, or `None` for an aggregator that has its own."""
    if workers is None:
        sequential = declared(aggregator, HasWorkers, settings.n_workers) == 1
        kind = BarrierFreeTurns if settings.asynchronous and not sequential else Turns
        return kind(run, runtime.broker, aggregator, settings.n_workers)
    if run.proposer.reflects and isinstance(aggregator, Aggregator):
        aggregator._on_refusal = run.proposer.briefing.refusals.add
    if settings.asynchronous:
        prefetcher = Prefetcher(aggregator, run, runtime)
        return BarrierFree(runtime.broker, workers, prefetcher)
    return Rounds(run, workers)
