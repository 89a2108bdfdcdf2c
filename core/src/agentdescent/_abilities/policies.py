"""What a policy may have beside its seat's method."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from agentdescent._contracts.decisions import AggregatorConfig, FusionTrial


class SupportsBind(Protocol):
    """A policy that measures artifacts itself."""

    def bind(self, verifier: Any) -> None:
        """Take the run's `Verifier`. It is called before `configure`, and perhaps again."""


class SupportsConfigure(Protocol):
    """A policy that takes thresholds from the run."""

    def configure(self, config: AggregatorConfig) -> None:
        """Take the run's config. It is called before the first decision, and perhaps again."""


class HasInner(Protocol):
    """A policy that wraps another. It must forward `bind` and `configure`."""

    inner: Any
    """The wrapped policy, which results and errors name too."""


class HasExtraRollouts(Protocol):
    """A gate that runs tasks of its own."""

    extra_rollouts: int
    """The most that one decision runs. The engine keeps that much budget for the last gate."""


class KeepsContradictions(Protocol):
    """A conflict policy that leaves contradictions to fusion."""

    keeps_contradictions: bool


class NeedsContradictions(Protocol):
    """A fusion policy that merges contested values, so its conflict policy must keep them."""

    needs_contradictions: bool


class HasTrials(Protocol):
    """A fusion policy that says what it compared."""

    trials: Sequence[FusionTrial]
    """They become the result's `fusion_trials`."""


class SupportsObserve(Protocol):
    """A trust region that adapts."""

    def observe(self, category: str) -> Any:
        """Hear the category of one merge's outcome."""
