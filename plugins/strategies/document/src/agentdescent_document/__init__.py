"""Strategies that edit an existing Markdown prompt, or several texts, block by block."""

from agentdescent import hookimpl
from agentdescent_document._parts import Parts
from agentdescent_document._rendered import RenderedParts
from agentdescent_document._strategy import Document

__all__ = ["Document", "Parts", "RenderedParts"]


@hookimpl
def agentdescent_strategy() -> dict[str, type]:
    return {"document": Document, "parts": Parts}
