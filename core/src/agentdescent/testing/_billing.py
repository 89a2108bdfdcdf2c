"""Compares what a model or a scorer declares about its calls with what the engine counted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from agentdescent._contracts.usage import Usage
from agentdescent.testing._check import is_number, only_if, require


def require_a_cost_if_priced(priced: Any, measure: Callable[[], Usage]) -> None:
    require(priced in (True, False, None), f"it is {priced!r}")
    only_if(priced)
    usage = measure()
    require(usage.cost is not None or not usage.calls, "its calls reported no cost")


def require_about_as_many_calls(stated: Any, rollouts: int, measure: Callable[[], Usage]) -> None:
    require(is_number(stated), f"it is {stated!r}")
    # It is the usual number, and a few samples may well take more.
    mean = measure().calls / rollouts
    require(mean <= 2 * stated, f"it declares {stated}, and made {mean:g} for each task")
