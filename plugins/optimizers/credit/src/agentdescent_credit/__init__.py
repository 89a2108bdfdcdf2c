"""An optimizer that weighs each edit on the tasks that it was not written for."""

from agentdescent import hookimpl
from agentdescent_credit._aggregator import CreditAggregator

__all__ = ["CreditAggregator"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"credit": CreditAggregator}
