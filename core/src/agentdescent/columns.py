"""A row's columns beside its input and its answer, for data readers, solvers and scorers."""

from agentdescent._contracts.tasks import Annotation

__all__ = ["Annotation"]
