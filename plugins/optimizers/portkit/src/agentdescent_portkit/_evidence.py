"""What a port can take from a run's stored evidence."""

from collections import Counter
from collections.abc import Iterator

from agentdescent import Artifact, Diff, Evidence, Run, StoredArtifact, Task


def scored_artifacts(run: Run, evidence: Evidence) -> Iterator[tuple[str, StoredArtifact]]:
    """Each artifact with a score on most held-out tasks, oldest first. The rest may be new."""
    held_out = {id(task) for task in run.held_out}
    scored = Counter(
        r.artifact for r in evidence.rollouts if not r.sample and id(r.task) in held_out
    )
    for fingerprint in evidence.artifacts:
        if 2 * scored[fingerprint] > len(held_out):
            yield fingerprint, evidence.artifacts[fingerprint]


def untried_edits(run: Run, evidence: Evidence) -> Iterator[tuple[Artifact, Diff, list[Task]]]:
    """Each stored edit that no candidate has held, with what its proposer saw, and its tasks."""
    if not evidence.proposals:
        return
    seed, train = run.seed, {id(task) for task in run.train}
    candidates = [stored.state for _, stored in scored_artifacts(run, evidence)]
    for proposal in evidence.proposals:
        stored = evidence.artifacts.get(proposal.artifact or "")
        shown = seed.with_state(stored.state) if stored else seed
        for ops, tasks in zip(proposal.edits, proposal.written_for, strict=True):
            if not any(all(state.get(key) == ops[key] for key in ops) for state in candidates):
                yield shown, Diff("stored", seed.id, ops), [t for t in tasks if id(t) in train]
