"""Improves an agent with no change to its code, by standing between it and its model."""

from collections.abc import Callable
from typing import Any

from agentdescent import hookimpl
from agentdescent_gateway._endpoint import Endpoint, endpoint
from agentdescent_gateway._solver import Gateway

__all__ = ["Endpoint", "Gateway", "endpoint"]


@hookimpl
def agentdescent_solver() -> dict[str, Callable[..., Any]]:
    return {"gateway": Gateway}
