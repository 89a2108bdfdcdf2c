"""Policies for cards written against an older version."""

from typing import TYPE_CHECKING

from agentdescent._contracts.decisions import StaleAction
from agentdescent._contracts.seats import StalenessPolicy
from agentdescent._plugins.exports import lazy_exports

__all__ = ["StaleAction", "StalenessPolicy"]

if TYPE_CHECKING:
    from agentdescent_staleness import FullStaleness as FullStaleness
    from agentdescent_staleness import GuardedStaleness as GuardedStaleness
    from agentdescent_staleness import ReflectiveStaleness as ReflectiveStaleness
else:
    __getattr__ = lazy_exports(__name__)
