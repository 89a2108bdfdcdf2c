"""Runs model-written code in isolation, with its model calls going back through the run."""

from agentdescent import hookimpl
from agentdescent_sandbox._program import Program, crashed, rewritten
from agentdescent_sandbox._sandbox import Sandbox
from agentdescent_sandbox._solver import SandboxSolver

__all__ = ["Program", "Sandbox", "SandboxSolver", "crashed", "rewritten"]


@hookimpl
def agentdescent_solver() -> dict[str, type]:
    return {"sandbox": SandboxSolver}
