"""A run's report as one HTML file, and the parts of it that suit a terminal."""

from agentdescent_report._advice.refusals import refusals
from agentdescent_report._advice.step import NextStep
from agentdescent_report._advice.steps import advice, next_steps
from agentdescent_report._diff import diff
from agentdescent_report._text import money, printable, quantity
from agentdescent_report._verdict import caution, verdict
from agentdescent_report._writing import write_report

__all__ = [
    "NextStep",
    "advice",
    "caution",
    "diff",
    "money",
    "next_steps",
    "printable",
    "quantity",
    "refusals",
    "verdict",
    "write_report",
]
