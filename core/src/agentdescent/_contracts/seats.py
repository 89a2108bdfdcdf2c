"""The protocol of each seat.

They hold only what a seat requires. `agentdescent.abilities` has all that is optional.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.policies import HasExtraRollouts, SupportsBind, SupportsConfigure
from agentdescent._contracts.decisions import (
    AcceptDecision,
    AggregatorConfig,
    Candidate,
    MergeContext,
    MergeReport,
    Promotion,
    SelectionContext,
    StaleAction,
)
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.tasks import State


@runtime_checkable
class AcceptancePolicy(Protocol):
    """Decides whether a candidate commits."""

    def accept(self, ctx: MergeContext) -> AcceptDecision: ...


@runtime_checkable
class ConflictPolicy(Protocol):
    """Returns the cards kept and a count of those dropped."""

    def resolve(
        self, artifact: Any, cards: Sequence[EvidenceCard]
    ) -> tuple[list[EvidenceCard], int]: ...


@runtime_checkable
class FusionPolicy(Protocol):
    """Returns one diff, the artifact with it applied, and whether it unites several."""

    def select(self, artifact: Any, diffs: Sequence[Diff]) -> tuple[Diff, Any, bool]: ...


@runtime_checkable
class SelectionPolicy(Protocol):
    """Picks `n` parents from an archive."""

    def select(self, ctx: SelectionContext, n: int) -> list[Candidate]: ...


@runtime_checkable
class StalenessPolicy(Protocol):
    """Decides on a card that is `eta` versions old, where `alpha` is the tolerance."""

    def decide(self, eta: int, alpha: int, contract_breaking: bool) -> StaleAction: ...


@runtime_checkable
class PromotionPolicy(Protocol):
    """Sees every step's reports, and says what moves from dev to stable."""

    def observe(self, reports: Sequence[MergeReport]) -> list[Promotion]: ...


@runtime_checkable
class TaskSampler(Protocol):
    """Picks a worker's next task id, and hears how it scored."""

    def pick(self, keys: Sequence[str], round_index: int) -> str: ...
    def record(self, task_id: str, score: float) -> None: ...


@runtime_checkable
class AggregatorProtocol(Protocol):
    """Takes cards from any thread, and merges them when stepped.

    It is built by `factory(ledger, verifier, audit, config, staleness_policy)`.
    """

    def ingest(self, card: EvidenceCard) -> None: ...
    def step(self) -> list[MergeReport]: ...


@runtime_checkable
class Strategy(Protocol):
    """Turns proposals into diffs and states into text."""

    def initial(self) -> dict[str, str]: ...
    def render(self, state: State) -> str: ...
    def to_diff(
        self, state: State, proposal: str, author: str, base_version: int, target: str
    ) -> Diff | None: ...


def install_policy(policy: Any, verifier: Any, config: AggregatorConfig) -> Any:
    """Offer a policy the verifier and then the config, where it has the hooks, and return it."""
    if supports(policy, SupportsBind):
        policy.bind(verifier)
    if supports(policy, SupportsConfigure):
        policy.configure(config)
    return policy


class PolicyWrapper:
    """A base for a policy that defers to `inner`. It forwards the hooks."""

    inner: Any

    def bind(self, verifier: Any) -> None:
        if supports(self.inner, SupportsBind):
            self.inner.bind(verifier)

    def configure(self, config: AggregatorConfig) -> None:
        if supports(self.inner, SupportsConfigure):
            self.inner.configure(config)

    @property
    def extra_rollouts(self) -> int:
        return int(declared(self.inner, HasExtraRollouts, 0))
