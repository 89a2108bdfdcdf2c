"""A run's report as one HTML file, and the parts of it that suit a terminal."""

from agentdescent_report._diff import diff
from agentdescent_report._refusals import advice, refusals
from agentdescent_report._text import money, printable, quantity
from agentdescent_report._verdict import verdict
from agentdescent_report._writing import write_report

__all__ = [
    "advice",
    "diff",
    "money",
    "printable",
    "quantity",
    "refusals",
    "verdict",
    "write_report",
]
