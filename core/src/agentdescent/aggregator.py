"""The seven-stage pipeline, and the contract of any optimizer."""

from agentdescent._contracts.decisions import AggregatorConfig, MergeReport
from agentdescent._contracts.edits import fuse_diffs
from agentdescent._contracts.seats import AggregatorProtocol, install_policy
from agentdescent._pipeline.aggregator import Aggregator

__all__ = [
    "Aggregator",
    "AggregatorConfig",
    "AggregatorProtocol",
    "MergeReport",
    "fuse_diffs",
    "install_policy",
]
