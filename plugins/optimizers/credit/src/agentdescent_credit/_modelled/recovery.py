"""Rebuilds the search from what an earlier run has paid for, when that run cannot be replayed."""

from __future__ import annotations

from functools import cache

from agentdescent import Diff, Run
from agentdescent_credit._model.arrays import Mask
from agentdescent_credit._modelled.search import Search


def recover(run: Run, search: Search) -> None:
    """A rollout under an artifact that the known edits do not explain is left out."""
    evidence, belief, seed = run.evidence(), search.belief, run.seed
    nothing = belief.best
    for proposal in evidence.proposals:
        search.advice.shown.update(task.id for task in proposal.tasks)
        if not (stored := evidence.artifacts.get(proposal.artifact or "")):
            continue
        state = stored.state
        if (shown := belief.composer.edits_in(state)) is not None:
            for ops, own in zip(proposal.edits, proposal.written_for, strict=True):
                belief.add_edit(Diff("recovered", seed.id, ops), seed.with_state(state), shown, own)
    if belief.composer.edits_in(run.head().state) is None:
        belief.add_edit(seed.diff(run.head()), seed, nothing, ())

    @cache
    def edits_in(fingerprint: str) -> Mask | None:
        stored = evidence.artifacts.get(fingerprint)
        return belief.composer.edits_in(stored.state) if stored else None

    for rollout in evidence.rollouts:
        if belief.knows(rollout.task) and (edits := edits_in(rollout.artifact)) is not None:
            key = rollout.task.id, rollout.artifact
            search.samples[key] = max(search.samples[key], rollout.sample + 1)
            belief.observe(rollout, edits)
    if belief.cases:
        search.settle()
