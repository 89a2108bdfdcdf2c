"""What an artifact of your own class may have beside `Evolvable`. `Artifact` has all of it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Protocol

from agentdescent._contracts.tasks import State, Task


class HasState(Protocol):
    """An artifact that is a map of texts."""

    state: State
    """The ledger records changes to it, and fusion and selection policies read it."""


class HasFingerprint(Protocol):
    """An artifact that can be told from others without scoring it."""

    fingerprint: Hashable
    """Equal for equal artifacts, so that a gate recognizes a comparison that it has made."""


class SupportsRender(Protocol):
    """An artifact with a text."""

    def render(self) -> str:
        """The text. An archive keeps one entry for artifacts that render alike."""


class SupportsScore(Protocol):
    """An artifact that can run tasks without a verifier."""

    def score(self, tasks: Sequence[Task]) -> float:
        """The mean reward on these tasks."""


class ValidatesItself(Protocol):
    """An artifact that an edit can make invalid."""

    def validate(self) -> None:
        """Raise `ProposalRefused` if this artifact must never be committed."""
