"""Layers: how much scrutiny a change to an artifact gets."""

from __future__ import annotations

from enum import IntEnum

from agentdescent._contracts.errors import GovernanceError

__all__ = ["GovernanceError", "Layer", "layer_of"]

_FROZEN = frozenset({"oracle", "audit_budget", "merge_permissions", "safety_constraints"})


class Layer(IntEnum):
    """L0 never changes, L1 always faces the oracle, and L2 changes freely."""

    L0 = 0
    L1 = 1
    L2 = 2


def layer_of(artifact_id: str, blast_radius: float) -> Layer:
    """The layer of an artifact that is about to change. An L0 id raises `GovernanceError`."""
    if artifact_id in _FROZEN:
        raise GovernanceError(f"{artifact_id!r} governs the run itself; use another artifact id")
    return Layer.L2 if blast_radius <= 0.3 else Layer.L1
