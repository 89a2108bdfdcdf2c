"""What core registers, by the same route as any plugin."""

from agentdescent._pipeline.aggregator import Aggregator
from agentdescent._plugins.hookspecs import Factories, hookimpl
from agentdescent._strategies.plain import AppendRules, KeyedRules, SingleSlot


@hookimpl
def agentdescent_aggregator() -> Factories:
    return {"pipeline": Aggregator}


@hookimpl
def agentdescent_strategy() -> Factories:
    return {"append-rules": AppendRules, "keyed-rules": KeyedRules, "single-slot": SingleSlot}
