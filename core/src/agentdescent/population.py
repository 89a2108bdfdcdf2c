"""Population search on a ledger with one head."""

from typing import TYPE_CHECKING

from agentdescent._contracts.errors import MultiHeadUnsupported
from agentdescent._plugins.exports import lazy_exports

__all__ = ["MultiHeadUnsupported"]

if TYPE_CHECKING:
    from agentdescent_population import PopulationAggregator as PopulationAggregator
    from agentdescent_population import population_factory as population_factory
else:
    __getattr__ = lazy_exports(__name__)
