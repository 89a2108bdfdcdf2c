"""The aggregator, which hands the run to the search that suits its tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentdescent import (
    AggregatorConfig,
    Audit,
    EvidenceCard,
    Ledger,
    MergeReport,
    Run,
    Task,
    Verifier,
    install_policy,
    resolve,
)
from agentdescent.similarity import TaskSimilarity
from agentdescent_credit._modelled.optimizer import ModelOptimizer
from agentdescent_credit._traced.optimizer import TracingOptimizer

_SAMPLE = 200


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
        self._optimizer: ModelOptimizer | TracingOptimizer
        if run.pooled and _can_be_grouped(run.train):
            self._optimizer = ModelOptimizer(run)
        else:
            self._optimizer = TracingOptimizer(run, None if run.pooled else self._gate)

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


def _can_be_grouped(tasks: Sequence[Task]) -> bool:
    """Whether most tasks read like another. Those that are only an id or an image do not."""
    sample = tasks[:: 1 + len(tasks) // _SAMPLE]
    similarity = TaskSimilarity(sample)
    return 2 * sum((similarity.to(i) > 0).sum() > 1 for i in range(len(sample))) > len(sample)
