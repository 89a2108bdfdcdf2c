"""Clients for OpenAI-compatible servers and Anthropic. Each SDK is imported only when used."""

from collections.abc import Callable

from agentdescent import hookimpl
from agentdescent_models._anthropic import AnthropicModel
from agentdescent_models._openai import OpenAIModel
from agentdescent_models._service import Service
from agentdescent_models._truncation import TruncationCheck

__all__ = ["AnthropicModel", "OpenAIModel", "Service", "TruncationCheck"]


@hookimpl
def agentdescent_model() -> dict[str, Callable[..., object]]:
    return {"openai": OpenAIModel, "anthropic": AnthropicModel}
