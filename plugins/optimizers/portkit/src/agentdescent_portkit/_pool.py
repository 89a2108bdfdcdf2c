"""The candidates that a port has scored and kept."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from attrs import field, frozen

from agentdescent import Artifact, Candidate, SelectionContext, SelectionPolicy


@frozen(eq=False)
class Member:
    """An artifact with its reward on each held-out task. `index` is its place in the pool."""

    index: int
    artifact: Artifact
    scores: tuple[float, ...] = field(converter=tuple[float, ...])
    parents: tuple[int, ...] = ()

    @property
    def mean(self) -> float:
        return fmean(self.scores)


class Pool:
    """Members in order of admission, the seed first. It only grows."""

    def __init__(self) -> None:
        self._members: list[Member] = []

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[Member]:
        return iter(self._members)

    def __getitem__(self, index: int) -> Member:
        return self._members[index]

    def add(self, artifact: Artifact, scores: Sequence[float], *parents: Member) -> Member:
        """Keep an artifact, as a child of these members."""
        member = Member(len(self), artifact, scores, tuple(parent.index for parent in parents))
        self._members.append(member)
        return member

    def find(self, artifact: Artifact) -> Member | None:
        """The first member with this exact state."""
        return next((m for m in self if m.artifact.state == artifact.state), None)

    def children(self, member: Member) -> int:
        """How many members are its direct children."""
        return sum(member.index in other.parents for other in self)

    def ranked(self) -> list[Member]:
        """The highest mean first, and the earliest of equals."""
        return sorted(self, key=lambda member: -member.mean)

    def select(self, policy: SelectionPolicy, among: Sequence[Member] | None = None) -> Member:
        """A selection policy's pick. It is told each member's `children` as `selected`."""
        candidates = [self._candidate(member) for member in (self if among is None else among)]
        return self[policy.select(SelectionContext(candidates[0], candidates), 1)[0].version]

    def _candidate(self, member: Member) -> Candidate:
        return Candidate(
            member.artifact.id,
            member.index,
            member.artifact.state,
            member.mean,
            {str(task): score for task, score in enumerate(member.scores)},
            selected=self.children(member),
            parent=member.parents[0] if member.parents else None,
        )
