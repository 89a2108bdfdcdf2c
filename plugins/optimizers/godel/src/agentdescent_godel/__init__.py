"""Gödel Agent (arXiv:2410.04444): a solver, and the improver that rewrites either one."""

from agentdescent import hookimpl
from agentdescent_godel._aggregator import GodelAggregator
from agentdescent_godel._strategy import GodelAgent

__all__ = ["GodelAgent", "GodelAggregator"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"godel": GodelAggregator}


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"godel-agent": GodelAgent}
