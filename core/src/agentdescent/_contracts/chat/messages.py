"""Reads a conversation, in any provider's shape, into that of Chat Completions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from agentdescent._contracts.chat.images import Folder, Image
from agentdescent._contracts.chat.shapes import Json, at, json_text, listed, quoted
from agentdescent._contracts.chat.tools import THINKING, calls_in, read_call
from agentdescent._contracts.errors import ConfigError

_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    "developer": "system",
    "function": "tool",
}
_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
_ID = re.compile(r"[\w-]{1,40}", re.ASCII)
"""What both providers take as the id of a call."""


def read_messages(messages: Any, folder: Folder = ".") -> list[Json]:
    """Messages in OpenAI's or Anthropic's shape, as `Task.history` holds them.

    The paths of images start at `folder`. With no folder, a path is refused.

    Raises:
        ConfigError: A message is malformed, or the tool calls and their results do not pair up.
    """
    conversation = _Conversation(folder)
    for number, message in enumerate(listed(messages, "the messages"), 1):
        with at(f"message {number}"):
            conversation.add(message)
    conversation.require_results()
    return conversation.turns


class _Conversation:
    def __init__(self, folder: Folder) -> None:
        self.turns: list[Json] = []
        self._folder = folder
        self._ids: set[str] = set()
        self._waiting: list[tuple[Any, Json]] = []
        """Each call that has no result yet, with the id that it was given under."""

    def add(self, message: Any) -> None:
        if not isinstance(message, Mapping):
            raise ConfigError(f'it must be an object with a "role", not {quoted(message)}')
        # The Responses API has calls, results and reasoning as items beside the messages.
        if (kind := message.get("type")) == "function_call":
            if not self.turns or self.turns[-1]["role"] != "assistant":
                self.require_results()
                self.turns.append({"role": "assistant", "content": ""})
            self._call(message)
        elif kind == "function_call_output":
            self._result(message.get("call_id"), message.get("output"), message)
        elif kind in THINKING:
            return
        elif not (role := _ROLES.get(str(message.get("role")))):
            given = quoted(message.get("role"))
            raise ConfigError(f"its role must be system, user, assistant or tool, not {given}")
        elif role == "tool":
            self._result(message.get("tool_call_id"), message.get("content"), message)
        else:
            self._turn(role, message)

    def require_results(self) -> None:
        if self._waiting:
            name = self._waiting[0][1]["function"]["name"]
            raise ConfigError(f"the call of {name!r} is not followed by its result")

    def _turn(self, role: str, message: Mapping[str, Any]) -> None:
        blocks = _blocks(message.get("content") or message.get("refusal"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for block in results:
            self._result(block.get("tool_use_id"), block.get("content"), block)
        said = [b for b in blocks if b.get("type") not in ("tool_result", "tool_use", *THINKING)]
        content, calls = self._content(said), calls_in(message)
        if calls and role != "assistant":
            raise ConfigError(f"only the assistant can call a tool, not the {role}")
        if not isinstance(content, str) and role != "user":
            raise ConfigError(f"only a user or a tool can show an image, not the {role}")
        if not (content or calls):
            if results or role == "system":
                return
            raise ConfigError('there is nothing in its "content"')
        self.require_results()
        name = {"name": str(message["name"])} if message.get("name") else {}
        self.turns.append({"role": role, "content": content, **name})
        for call in calls:
            self._call(call)

    def _call(self, given: Any) -> None:
        name, arguments = read_call(given).values()
        if isinstance(arguments, str):
            raise ConfigError(f"the arguments of {name!r} are no JSON object: {quoted(arguments)}")
        own = given.get("call_id") or given.get("id")
        ids = (f"call_{n}" if n else str(own or "") for n in count())
        self._ids.add(id_ := next(i for i in ids if _ID.fullmatch(i) and i not in self._ids))
        function = {"name": name, "arguments": json_text(arguments)}
        call = {"id": id_, "type": "function", "function": function}
        self.turns[-1].setdefault("tool_calls", []).append(call)
        self._waiting.append((own, call))

    def _result(self, call_id: Any, content: Any, given: Mapping[str, Any]) -> None:
        if (place := next(self._answered(call_id, given.get("name")), None)) is None:
            which = f" has the id {quoted(call_id)}" if call_id else " awaits one"
            raise ConfigError(f"it is a tool's result, and no call just before it{which}")
        _, call = self._waiting.pop(place)
        if content is not None and not isinstance(content, str) and not _are_blocks(content):
            content = json_text(content)
        turn = {"tool_call_id": call["id"], "content": self._content(_blocks(content))}
        failed = {"is_error": True} if given.get("is_error") else {}
        self.turns.append({"role": "tool", **turn, **failed})

    def _answered(self, call_id: Any, name: Any) -> Iterator[int]:
        """Without ids, a result goes by its tool's name, or else by its place."""
        for place, (own, call) in enumerate(self._waiting):
            if own == call_id if own and call_id else name in (None, call["function"]["name"]):
                yield place

    def _content(self, blocks: list[Json]) -> str | list[Json]:
        """Text alone is a string. With images it is a list of parts."""
        parts = [part for part in map(self._part, blocks) if part.get("text", "image").strip()]
        if all(part["type"] == "text" for part in parts):
            return "\n\n".join(part["text"] for part in parts)
        return parts

    def _part(self, block: Json) -> Json:
        if (kind := block.get("type")) in _TEXT_TYPES:
            if not isinstance(text := block.get("text", block.get("refusal")), str):
                raise ConfigError(f'a part needs "text", unlike {quoted(block)}')
            return {"type": "text", "text": text}
        if kind not in ("image", "image_url", "input_image"):
            raise ConfigError(f"a part must be text or an image, and its type is {quoted(kind)}")
        source = block.get("image_url") or block.get("source") or block.get("image") or block
        about = source if isinstance(source, Mapping) else block
        if isinstance(source, Mapping):
            data = source.get("data")
            source = f"data:;base64,{data}" if data else source.get("url")
        detail = {"detail": str(about["detail"])} if about.get("detail") else {}
        return {"type": "image_url", "image_url": {"url": Image.of(source, self._folder), **detail}}


def _blocks(content: Any) -> list[Json]:
    if content is None:
        return []
    items = listed(content, "content") if isinstance(content, list | tuple) else [content]
    if not all(isinstance(item, str | Mapping) for item in items):
        raise ConfigError(f"content must be text or a list of parts, not {quoted(content)}")
    return [{"type": "text", "text": i} if isinstance(i, str) else dict(i) for i in items]


def _are_blocks(content: Any) -> bool:
    """Whether a tool's result is a list of parts, and not data that happens to be a list."""
    kinds = (*_TEXT_TYPES, "image", "image_url", "input_image")
    items = content if isinstance(content, list | tuple) else ()
    return any(isinstance(item, Mapping) and item.get("type") in kinds for item in items)
