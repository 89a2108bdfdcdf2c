"""A task's history, images and tools, for data readers, solvers and scorers."""

from agentdescent._contracts.chat.images import Image
from agentdescent._contracts.chat.messages import read_messages
from agentdescent._contracts.chat.tools import read_calls, read_tools
from agentdescent._contracts.chat.turns import parts_of, transcript, with_urls
from agentdescent._contracts.tasks import require_plain

__all__ = [
    "Image",
    "parts_of",
    "read_calls",
    "read_messages",
    "read_tools",
    "require_plain",
    "transcript",
    "with_urls",
]
