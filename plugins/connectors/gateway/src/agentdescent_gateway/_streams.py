"""Reads a stream of server-sent events as it passes, and puts its reply together."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from contextlib import suppress
from typing import Any

from agentdescent_models import Service

_EVENT = re.compile(rb".*?(?:\r\n\r\n|\n\n|\r\r)", re.DOTALL)
_DATA = re.compile(rb"^data: ?([^\r\n]*)", re.MULTILINE)


class Stream(ABC):
    """`hides_usage` drops the chunk with the usage, for an agent that did not ask for it."""

    def __init__(self, hides_usage: bool) -> None:
        self.complete = False
        """Whether the model finished its reply."""
        self.ended = False
        """Whether the last event has come."""
        self.error: Any = None
        self.usage: dict[str, Any] = {}
        self._hides_usage, self._rest = hides_usage, b""

    def feed(self, chunk: bytes) -> bytes:
        """The whole events to pass on. An empty chunk is the end of the stream."""
        data, position, passed = self._rest + (chunk or b"\n\n" * bool(self._rest)), 0, []
        while match := _EVENT.match(data, position):
            position = match.end()
            if self._passes(b"\n".join(_DATA.findall(match[0]))):
                passed.append(match[0])
        self._rest = data[position:]
        return b"".join(passed)

    @property
    @abstractmethod
    def reply(self) -> dict[str, Any]:
        """What has come so far, in the form of a reply that is not streamed."""

    @abstractmethod
    def _take(self, event: dict[str, Any]) -> None: ...

    def _passes(self, data: bytes) -> bool:
        if data.strip() == b"[DONE]":
            self.ended = True
        # An event of a shape that we do not know is the agent's to read.
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            event = json.loads(data)
            if event.get("type") == "error" or Service.status(200, event) != 200:
                self.error = event
            self._take(event)
            return not (self._hides_usage and event.get("usage") and not event.get("choices"))
        return True


class ChatStream(Stream):
    def __init__(self, hides_usage: bool) -> None:
        super().__init__(hides_usage)
        self._text: list[str] = []
        self._calls: defaultdict[Any, dict[str, str]] = defaultdict(lambda: defaultdict(str))
        self._finish = None

    @property
    def reply(self) -> dict[str, Any]:
        calls = [{"function": call} for call in self._calls.values()]
        message = {"content": "".join(self._text), "tool_calls": calls}
        return {"choices": [{"message": message, "finish_reason": self._finish}]}

    def _take(self, event: dict[str, Any]) -> None:
        self.usage = event.get("usage") or self.usage
        for choice in event.get("choices") or ():
            if finish := choice.get("finish_reason"):
                self.complete, self._finish = True, finish
            if not choice.get("index") and (delta := choice.get("delta")):
                self._text.append(str(delta.get("content") or delta.get("refusal") or ""))
                for call in delta.get("tool_calls") or ():
                    for name in ("name", "arguments"):
                        self._calls[call.get("index")][name] += call["function"].get(name) or ""


class ResponsesStream(Stream):
    def __init__(self, hides_usage: bool) -> None:
        super().__init__(hides_usage)
        self._response: dict[str, Any] = {}

    @property
    def reply(self) -> dict[str, Any]:
        return self._response

    def _take(self, event: dict[str, Any]) -> None:
        if event["type"] in ("response.completed", "response.incomplete", "response.failed"):
            self._response, self.complete, self.ended = event["response"], True, True
            self.usage = self._response.get("usage") or {}
            if event["type"] == "response.failed":
                self.error = self._response


class MessagesStream(Stream):
    def __init__(self, hides_usage: bool) -> None:
        super().__init__(hides_usage)
        self._blocks: dict[int, dict[str, Any]] = {}
        self._pieces: defaultdict[int, list[str]] = defaultdict(list)
        self._stop = None

    @property
    def reply(self) -> dict[str, Any]:
        content = []
        for index, block in self._blocks.items():
            field, text = "text" if "text" in block else "input", "".join(self._pieces[index])
            content.append(block | {field: text} if text else block)
        return {"content": content, "stop_reason": self._stop}

    def _take(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "message_start":
                self.usage = event["message"].get("usage") or {}
            case "content_block_start":
                self._blocks[event["index"]] = {**event["content_block"]}
            case "content_block_delta":
                piece = event["delta"].get("text") or event["delta"].get("partial_json") or ""
                self._pieces[event["index"]].append(str(piece))
            case "message_delta":
                self.usage |= {name: n for name, n in (event.get("usage") or {}).items() if n}
                self._stop = event["delta"].get("stop_reason")
                if Service.status(200, event["delta"]) != 200:
                    self.error = event["delta"]
            case "message_stop":
                self.complete = self.ended = True
