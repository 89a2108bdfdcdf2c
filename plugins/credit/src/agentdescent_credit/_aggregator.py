"""The aggregator: edits gather in a working set, which goes to the gate at the end."""

from __future__ import annotations

from itertools import cycle, islice
from typing import Any

from agentdescent import (
    AcceptancePolicy,
    AggregatorConfig,
    EditEvidence,
    EvidenceCard,
    MergeReport,
    ProposalRefused,
    Run,
    install_policy,
    resolve,
)


class CreditAggregator:
    """Keeps the edits that fix their own task, and puts them to the gate together."""

    seats = frozenset({"acceptance"})

    def __init__(
        self,
        ledger: Any,
        verifier: Any,
        audit: Any,
        config: AggregatorConfig,
        staleness_policy: Any,
        *,
        acceptance: AcceptancePolicy | None = None,
    ) -> None:
        self._gate = acceptance or resolve("acceptance", "default")
        install_policy(self._gate, verifier, config)
        self._evidence: list[EditEvidence] = []

    def attach(self, run: Run) -> None:
        self._run, self._working, self._tasks = run, run.head(), cycle(run.train)
        run.reserve(len(run.held_out))

    async def work(self, worker: int) -> None:
        run, shown = self._run, self._working
        rollouts = await run.rollouts(shown, list(islice(self._tasks, 4)))
        failed = [rollout for rollout in rollouts if rollout.reward < run.solved_threshold]
        for card in await run.propose(shown, failed):
            tasks = card.trajectory_refs
            before, after = await run.gather(
                run.rollouts(artifact, tasks) for artifact in (shown, shown.apply(card.diff))
            )
            fixed = [a.task.id for a, b in zip(after, before, strict=True) if a.reward > b.reward]
            try:
                (candidate := self._working.apply(card.diff)).validate()
            except ProposalRefused:
                continue
            if fixed:
                self._working = candidate
            reason = "unproven: it fixed its own task" if fixed else "useless: it fixed nothing"
            for key, value in card.diff.ops.items():
                self._evidence.append(EditEvidence(key, value, bool(fixed), reason, tuple(fixed)))

    def ingest(self, card: EvidenceCard) -> None:
        self._working = self._working.apply(card.diff)

    def step(self) -> list[MergeReport]:
        return []

    def finalize(self) -> None:
        self._run.land(self._gate, [self._working])
        if self._run.head().state == self._working.state:
            self._run.explain(self._evidence)
