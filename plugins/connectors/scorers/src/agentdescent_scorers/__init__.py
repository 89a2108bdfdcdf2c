"""Scorers, each with feedback that a proposer can use."""

from collections.abc import Callable

from agentdescent import hookimpl
from agentdescent_scorers._fields import JsonFields
from agentdescent_scorers._function import load_function
from agentdescent_scorers._judge import Judge
from agentdescent_scorers._numeric import Numeric
from agentdescent_scorers._text import Contains, Exact, Regex, TokenF1
from agentdescent_scorers._tool_calls import ToolCalls

__all__ = [
    "Contains",
    "Exact",
    "JsonFields",
    "Judge",
    "Numeric",
    "Regex",
    "TokenF1",
    "ToolCalls",
    "load_function",
]


@hookimpl
def agentdescent_scorer() -> dict[str, Callable[..., object]]:
    return {
        "exact": Exact,
        "contains": Contains,
        "numeric": Numeric,
        "regex": Regex,
        "json-fields": JsonFields,
        "token-f1": TokenF1,
        "tool-calls": ToolCalls,
        "judge": Judge,
        "function": load_function,
    }
