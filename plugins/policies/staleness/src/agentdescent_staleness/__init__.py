"""Policies for edits written against an older version.

All three accept a card written against the head, and discard a stale one that breaks the
artifact's contract. To rebase a card is to keep it if it does not lower the head's score on the
card's own tasks.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from agentdescent import StaleAction, hookimpl

__all__ = ["FullStaleness", "GuardedStaleness", "ReflectiveStaleness"]


class _Staleness(ABC):
    def decide(self, eta: int, alpha: int, contract_breaking: bool) -> StaleAction:
        if eta <= 0:
            return StaleAction.ACCEPT
        return StaleAction.DISCARD if contract_breaking else self._when_stale(eta <= alpha)

    @abstractmethod
    def _when_stale(self, tolerable: bool) -> StaleAction: ...


class FullStaleness(_Staleness):
    """Accepts a card of any age, at no cost."""

    def _when_stale(self, tolerable: bool) -> StaleAction:
        return StaleAction.ACCEPT


class GuardedStaleness(_Staleness):
    """Rebases a card that is at most `alpha` versions old, and discards an older one."""

    def _when_stale(self, tolerable: bool) -> StaleAction:
        return StaleAction.REBASE if tolerable else StaleAction.DISCARD


class ReflectiveStaleness(_Staleness):
    """Rebases a card of any age."""

    def _when_stale(self, tolerable: bool) -> StaleAction:
        return StaleAction.REBASE


@hookimpl
def agentdescent_staleness() -> dict[str, type]:
    return {"full": FullStaleness, "guarded": GuardedStaleness, "reflective": ReflectiveStaleness}
