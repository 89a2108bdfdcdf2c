"""The aggregator, which hands the run to the search that suits its tasks."""

from __future__ import annotations

from typing import Any

from agentdescent import (
    AggregatorConfig,
    Audit,
    EvidenceCard,
    Ledger,
    MergeReport,
    Run,
    Verifier,
    install_policy,
    resolve,
)
from agentdescent_credit._gated.optimizer import GatedOptimizer
from agentdescent_credit._pooled.optimizer import PooledOptimizer


class CreditAggregator:
    """Keeps evidence for each edit, and returns the set of them that is expected to score best.

    It pools all tasks but the test's, unless the caller gives a split or names a gate.

    Args:
        acceptance: The gate that every commit passes, against the head, on all held-out tasks.
    """

    seats = frozenset({"acceptance"})
    pools_tasks = True

    def __init__(
        self,
        ledger: Ledger,
        verifier: Verifier,
        audit: Audit,
        config: AggregatorConfig,
        staleness_policy: Any,
        *,
        acceptance: Any = None,
    ) -> None:
        gate = resolve("acceptance", "default" if acceptance is None else acceptance)
        self._gate, self._ledger = install_policy(gate, verifier, config), ledger

    @property
    def workers(self) -> int:
        return self._optimizer.workers

    def attach(self, run: Run) -> None:
        self._seed_id = run.seed.id
        self._optimizer = PooledOptimizer(run) if run.pooled else GatedOptimizer(run, self._gate)

    async def work(self, worker: int) -> None:
        await self._optimizer.work()

    def ingest(self, card: EvidenceCard) -> None:
        """Take an edit from outside."""
        self._optimizer.ingest(card)

    def step(self) -> list[MergeReport]:
        return self._optimizer.step()

    def finalize(self) -> None:
        try:
            self._optimizer.finalize()
        finally:
            self._ledger.promote_to_stable(self._seed_id)
