"""The aggregator that hosts selection policies over an archive."""

from agentdescent import hookimpl
from agentdescent_population._aggregator import PopulationAggregator, population_factory
from agentdescent_population._selection import BaseSelection, SingleHead

__all__ = ["BaseSelection", "PopulationAggregator", "SingleHead", "population_factory"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"population": PopulationAggregator}


@hookimpl
def agentdescent_selection() -> dict[str, type]:
    return {"single-head": SingleHead}
