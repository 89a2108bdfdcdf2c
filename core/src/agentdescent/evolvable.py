"""Edits, and the things that they change."""

from agentdescent._contracts.edits import Contract, Diff, EvidenceCard, Evolvable
from agentdescent._contracts.errors import ContractError

__all__ = ["Contract", "ContractError", "Diff", "EvidenceCard", "Evolvable"]
