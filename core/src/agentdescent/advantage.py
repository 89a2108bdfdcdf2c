"""Group advantage, trust regions, and the policies that use them."""

from typing import TYPE_CHECKING

from agentdescent._pipeline.group_advantage import GroupAdvantage
from agentdescent._pipeline.trust_region import AdaptiveTrustRegion, TrustRegion
from agentdescent._plugins.exports import lazy_exports

__all__ = ["AdaptiveTrustRegion", "GroupAdvantage", "TrustRegion"]

if TYPE_CHECKING:
    from agentdescent_advantage import AdvantageAcceptance as AdvantageAcceptance
    from agentdescent_advantage import AdvantageConflict as AdvantageConflict
    from agentdescent_stable_distance import StableDistanceAcceptance as StableDistanceAcceptance
else:
    __getattr__ = lazy_exports(__name__)
