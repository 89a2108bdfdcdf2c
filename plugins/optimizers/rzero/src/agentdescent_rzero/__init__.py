"""R-Zero (Huang et al., arXiv:2508.05004), on two instructions in place of two sets of weights."""

from agentdescent import hookimpl
from agentdescent_rzero._aggregator import RZeroAggregator

__all__ = ["RZeroAggregator"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"rzero": RZeroAggregator}
