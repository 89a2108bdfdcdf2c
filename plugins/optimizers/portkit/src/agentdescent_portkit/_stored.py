"""What a port can take from a run's stored evidence."""

from collections import defaultdict
from collections.abc import Iterator

from agentdescent import Run, StoredArtifact


def scored_artifacts(run: Run) -> Iterator[tuple[str, StoredArtifact, list[float]]]:
    """Each artifact with a score on every held-out task, oldest first, and those scores."""
    evidence, places = run.evidence(), {id(task): n for n, task in enumerate(run.held_out)}
    scores: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for rollout in evidence.rollouts:
        if not rollout.sample and id(rollout.task) in places:
            scores[rollout.artifact][places[id(rollout.task)]] = rollout.reward
    for fingerprint in evidence.artifacts:
        if len(known := scores[fingerprint]) == len(places):
            yield fingerprint, evidence.artifacts[fingerprint], [known[n] for n in sorted(known)]
