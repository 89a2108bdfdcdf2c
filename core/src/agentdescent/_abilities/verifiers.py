"""What a stand-in for `Verifier` may have, when a policy is bound by hand. A run's has all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from agentdescent._contracts.tasks import Task


class HasEvalFn(Protocol):
    """A verifier that can score any tasks, and not only the held-out ones."""

    def eval_fn(self, artifact: Any, tasks: Sequence[Task], /) -> float:
        """The artifact's mean reward on these tasks."""


class HasHeldOut(Protocol):
    """A verifier that shows its tasks."""

    held_out: Sequence[Task]
    """A gate reads them in `bind`, to refuse a set that it cannot work with."""


class HasStrategy(Protocol):
    """A verifier that knows how its artifacts are edited."""

    strategy: Any
    """A `Strategy`, or `None`. Fusion reads it to refuse merging code that nothing validates."""


class SupportsAsk(Protocol):
    """A verifier that makes a policy's model calls for it."""

    def ask(self, model: Callable[[str], Any], prompt: str) -> str:
        """The model's answer to the prompt."""
