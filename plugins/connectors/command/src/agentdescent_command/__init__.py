"""Solvers and scorers in any language: a command, or a Python function by name."""

from collections.abc import Callable
from typing import Any

from agentdescent import hookimpl
from agentdescent_command._child import Child
from agentdescent_command._model import CommandModel
from agentdescent_command._scorer import CommandScorer
from agentdescent_command._solver import CommandSolver
from agentdescent_scorers import load_function

__all__ = ["Child", "CommandModel", "CommandScorer", "CommandSolver"]


@hookimpl
def agentdescent_solver() -> dict[str, Callable[..., Any]]:
    return {"command": CommandSolver, "function": load_function}


@hookimpl
def agentdescent_model() -> dict[str, Callable[..., Any]]:
    return {"command": CommandModel}


@hookimpl
def agentdescent_scorer() -> dict[str, Callable[..., Any]]:
    return {"command": CommandScorer}
