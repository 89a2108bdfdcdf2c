"""GEPA (Agrawal et al., arXiv:2507.19457): reflective prompt evolution on a Pareto frontier."""

from agentdescent import hookimpl
from agentdescent_gepa._aggregator import ParetoAggregator
from agentdescent_gepa._strategy import InstructionSlot

__all__ = ["InstructionSlot", "ParetoAggregator"]


@hookimpl
def agentdescent_aggregator() -> dict[str, type]:
    return {"gepa": ParetoAggregator}


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"instruction-slot": InstructionSlot}
