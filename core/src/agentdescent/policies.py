"""The bundle of policies, and the contracts of its seats."""

from agentdescent._contracts.decisions import AcceptDecision, FusionTrial, MergeContext, Promotion
from agentdescent._contracts.seats import (
    AcceptancePolicy,
    ConflictPolicy,
    FusionPolicy,
    PromotionPolicy,
)
from agentdescent._plugins.policies import Policies

__all__ = [
    "AcceptDecision",
    "AcceptancePolicy",
    "ConflictPolicy",
    "FusionPolicy",
    "FusionTrial",
    "MergeContext",
    "Policies",
    "Promotion",
    "PromotionPolicy",
]
