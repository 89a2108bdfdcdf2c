"""The two drivers. They differ only in when work is issued, and when a step is due."""

from __future__ import annotations

from typing import Any, Protocol

from agentdescent._contracts.edits import EvidenceCard
from agentdescent._engine.calls import Calls
from agentdescent._engine.run import EngineRun
from agentdescent._engine.schedules.conveyor import Conveyor
from agentdescent._engine.schedules.lookahead import Lookahead
from agentdescent._engine.schedules.turns import FreeTurns, Rounds, Turns
from agentdescent._engine.settings import Settings
from agentdescent._engine.workers import Workers


class Schedule(Protocol):
    @property
    def in_hand(self) -> int:
        """Work that has begun, and that a later step has yet to see."""

    def warm_up(self) -> None:
        """Start whatever may go on while the seed is scored."""

    def advance(self) -> list[EvidenceCard]:
        """Let the workers work until a step is due, and return the cards for it."""


def schedule_for(
    settings: Settings, run: EngineRun, calls: Calls, aggregator: Any, workers: Workers | None
) -> Schedule:
    """`workers` are the engine's, or `None` for an aggregator that has its own."""
    if workers is None:
        sequential = getattr(aggregator, "workers", settings.n_workers) == 1
        kind = FreeTurns if settings.asynchronous and not sequential else Turns
        return kind(calls.door, aggregator, settings.n_workers)
    if settings.asynchronous:
        return Conveyor(calls.door, workers, Lookahead(aggregator, run, calls), settings.n_workers)
    return Rounds(run, workers)
