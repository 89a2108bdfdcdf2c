"""ADAS (arXiv:2408.08435): a meta agent that writes new agent designs in Python."""

from agentdescent import hookimpl
from agentdescent_adas._aggregator import MetaSearchAggregator
from agentdescent_adas._strategy import AgentDesign

__all__ = ["AgentDesign", "MetaSearchAggregator"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"adas": MetaSearchAggregator}


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"adas-design": AgentDesign}
