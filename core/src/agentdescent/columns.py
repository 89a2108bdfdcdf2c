"""A row's columns beside its input and its answer, for data readers, solvers and scorers."""

from agentdescent._contracts.columns import as_inputs
from agentdescent._contracts.tasks import Annotation

__all__ = ["Annotation", "as_inputs"]
