"""A strategy that edits an existing Markdown prompt block by block."""

from agentdescent import hookimpl
from agentdescent_document._strategy import Document

__all__ = ["Document"]


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"document": Document}
