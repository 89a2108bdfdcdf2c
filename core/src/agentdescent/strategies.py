"""How a proposal becomes an edit, and a state becomes text."""

from agentdescent._contracts.seats import Strategy
from agentdescent._strategies.base import BaseStrategy, rule_id
from agentdescent._strategies.plain import AppendRules, KeyedRules, SingleSlot

__all__ = ["AppendRules", "BaseStrategy", "KeyedRules", "SingleSlot", "Strategy", "rule_id"]
