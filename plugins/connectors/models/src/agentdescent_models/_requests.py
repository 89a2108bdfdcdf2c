"""What a model is asked, in the shape of Chat Completions. Each client puts it in its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from agentdescent.chat import read_messages, read_tools, with_urls
from agentdescent_models._replies import Json
from agentdescent_models._service import Service

_TOKENS_AROUND_A_TURN = 16
_TOKENS_AROUND_TOOLS = 600
"""A provider adds instructions of its own to a request that has tools."""
_BYTES_IN_A_TOKEN = 4


@frozen
class Request:
    turns: list[Json]
    tools: list[Json]
    plain: bool
    """Whether it is turns of text alone, which both protocols take as they are."""

    @classmethod
    def of(cls, messages: Sequence[Mapping[str, Any]], tools: Sequence[Any]) -> Request:
        plain = not tools and all(map(_is_text, messages))
        # Messages may come from a program under test, so a path in one is never opened.
        turns = messages if plain else with_urls(read_messages(messages, folder=None))
        return cls(_sendable(turns), _sendable(read_tools(tools)), plain)

    def input_tokens(self) -> tuple[int, int]:
        """The likely number, and the greatest."""
        around = _TOKENS_AROUND_A_TURN * (len(self.turns) + 1)
        if self.plain:
            size = sum(len(turn["content"].encode()) for turn in self.turns)
            return size // _BYTES_IN_A_TOKEN, size + around  # no token is shorter than a byte
        likely, most = Service.input_tokens([self.turns, self.tools])
        return likely, most + around + _TOKENS_AROUND_TOOLS * bool(self.tools)


def _is_text(message: Any) -> bool:
    return (
        isinstance(message, Mapping)
        and isinstance(message.get("content"), str)
        and message.get("role") not in ("tool", "function")
        and not (message.get("tool_calls") or message.get("function_call"))
    )


def _sendable(data: Any) -> Any:
    """Half a surrogate pair, as a model may emit, cannot be sent on."""
    if isinstance(data, str):
        return data.encode(errors="replace").decode()
    if isinstance(data, Mapping):
        return {key: _sendable(value) for key, value in data.items()}
    return [*map(_sendable, data)] if isinstance(data, list | tuple) else data
