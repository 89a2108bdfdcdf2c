"""The Darwin Gödel Machine (arXiv:2505.22954): an archive of agents that edit themselves."""

from agentdescent import hookimpl
from agentdescent_dgm._aggregator import DGMArchiveAggregator
from agentdescent_dgm._strategy import SelfEditingAgent

__all__ = ["DGMArchiveAggregator", "SelfEditingAgent"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"dgm": DGMArchiveAggregator}


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"dgm-agent": SelfEditingAgent}
