"""The policies that a run uses when none is named."""

from typing import TYPE_CHECKING

from agentdescent._contracts.errors import PolicyUnboundError
from agentdescent._plugins.exports import lazy_exports

__all__ = ["PolicyUnboundError"]

if TYPE_CHECKING:
    from agentdescent_default_acceptance import DefaultAcceptance as DefaultAcceptance
    from agentdescent_default_conflict import DefaultConflict as DefaultConflict
    from agentdescent_default_fusion import DefaultFusion as DefaultFusion
    from agentdescent_promotion import DefaultPromotion as DefaultPromotion
else:
    __getattr__ = lazy_exports(__name__)
