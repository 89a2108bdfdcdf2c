"""Scorers, each with feedback that a proposer can use."""

from collections.abc import Callable

from agentdescent import hookimpl
from agentdescent_scorers._checks import Checks
from agentdescent_scorers._fields import JsonFields
from agentdescent_scorers._function import load_function
from agentdescent_scorers._judge import Judge
from agentdescent_scorers._list_f1 import ListF1
from agentdescent_scorers._lists import list_items
from agentdescent_scorers._math import Math
from agentdescent_scorers._numbers import final_answer
from agentdescent_scorers._numeric import Numeric
from agentdescent_scorers._prefixes import check_in
from agentdescent_scorers._text import Contains, Exact, Regex, TokenF1
from agentdescent_scorers._tool_calls import ToolCalls

__all__ = [
    "Checks",
    "Contains",
    "Exact",
    "JsonFields",
    "Judge",
    "ListF1",
    "Math",
    "Numeric",
    "Regex",
    "TokenF1",
    "ToolCalls",
    "check_in",
    "final_answer",
    "list_items",
    "load_function",
]


@hookimpl
def agentdescent_scorer() -> dict[str, Callable[..., object]]:
    return {
        "exact": Exact,
        "contains": Contains,
        "numeric": Numeric,
        "math": Math,
        "regex": Regex,
        "json-fields": JsonFields,
        "token-f1": TokenF1,
        "list-f1": ListF1,
        "checks": Checks,
        "tool-calls": ToolCalls,
        "judge": Judge,
        "function": load_function,
    }
