"""An optimizer that keeps evidence for each edit and goes to the gate rarely."""

from agentdescent import hookimpl
from agentdescent_credit._aggregator import CreditAggregator

__all__ = ["CreditAggregator"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"credit": CreditAggregator}
