"""Policies that pick the next parent from an archive."""

from typing import TYPE_CHECKING

from agentdescent._contracts.decisions import Candidate, SelectionContext
from agentdescent._contracts.errors import MultiHeadUnsupported
from agentdescent._contracts.seats import SelectionPolicy
from agentdescent._plugins.exports import lazy_exports

__all__ = ["Candidate", "MultiHeadUnsupported", "SelectionContext", "SelectionPolicy"]

if TYPE_CHECKING:
    from agentdescent_archive import Archive as Archive
    from agentdescent_beam import Beam as Beam
    from agentdescent_mcts import MCTS as MCTS
    from agentdescent_pareto import ParetoFrontier as ParetoFrontier
    from agentdescent_population import SingleHead as SingleHead
else:
    __getattr__ = lazy_exports(__name__)
