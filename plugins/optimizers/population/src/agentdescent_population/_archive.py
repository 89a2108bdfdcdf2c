"""Every distinct head that one artifact has had."""

from __future__ import annotations

from statistics import fmean
from typing import Any

from attrs import evolve, frozen

from agentdescent import Candidate, MultiHeadUnsupported, Verifier
from agentdescent.abilities import HasState, SupportsRender, declared, supports


@frozen(eq=False)
class Entry:
    artifact: Any
    candidate: Candidate


class Heads:
    def __init__(self, verifier: Verifier) -> None:
        self.entries: list[Entry] = []
        self._verifier = verifier

    def add(self, artifact: Any, parent: Entry | None = None) -> Entry:
        """Return the artifact's entry. A new artifact is scored and added first."""
        for entry in self.entries:
            if _alike(entry.artifact, artifact):
                return entry
        scores = self._verifier.scores(artifact)
        candidate = Candidate(
            artifact.id,
            artifact.version,
            declared(artifact, HasState, {}),
            fmean(scores),
            {task.id: score for task, score in zip(self._verifier.held_out, scores, strict=True)},
            parent=parent.candidate.version if parent else None,
        )
        self.entries.append(Entry(artifact, candidate))
        return self.entries[-1]

    def find(self, pick: Any) -> Entry:
        """Return the entry for a candidate that a selection policy picked, which may be a copy."""
        for entry in self.entries:
            if isinstance(pick, Candidate) and _address(pick) == _address(entry.candidate):
                return entry
        what = f"version {pick.version}" if isinstance(pick, Candidate) else repr(pick)
        raise MultiHeadUnsupported(
            f"the selection policy picked {what}, which is not in the archive; "
            "return one of ctx.candidates as it is"
        )

    def candidates(self) -> list[Candidate]:
        """Return copies, so that a policy cannot alter the scores that decide the result."""
        return [evolve(entry.candidate) for entry in self.entries]

    def best_first(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: -(entry.candidate.score or 0))


def _alike(one: Any, other: Any) -> bool:
    if supports(one, SupportsRender):
        return bool(one.render() == other.render())
    return not one.diff(other).ops


def _address(candidate: Candidate) -> tuple[object, ...]:
    return candidate.artifact_id, candidate.version, candidate.state
