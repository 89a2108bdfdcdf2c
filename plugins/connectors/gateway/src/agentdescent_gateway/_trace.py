"""Turns requests and replies, in any of the protocols, into the steps of a trace."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from agentdescent_gateway._protocols import Json
from agentdescent_gateway._swap import Swap

_CUT_OFF = ("length", "max_tokens", "incomplete")
_NOT_SHOWN = ("thinking", "redacted_thinking", "reasoning")
_SAYING = ("text", "content", "refusal", "tool_calls")


class Trace:
    """Each request repeats the conversation so far, so only what is new in it becomes steps."""

    def __init__(self) -> None:
        self._requests = 0
        self._shown: Counter[str] = Counter()
        self._tools: set[str] = set()

    def steps(self, body: Json, swap: Swap, reply: Any, error: str = "") -> list[Json]:
        self._requests += 1
        opening: Json = {"request": self._requests, "uses": [*swap.found]}
        steps, seen = [opening], Counter[str]()
        with suppress(TypeError, LookupError, AttributeError):  # the body may be anything
            if tools := self._offered(body, swap):
                opening["tools"] = tools
            for step in _request_steps(body, swap.marked):
                seen[key := json.dumps(step)] += 1
                if seen[key] > self._shown[key]:
                    steps.append(step)
        self._shown |= seen
        with suppress(TypeError, LookupError, AttributeError):
            for step in _reply_steps(reply):
                self._shown[json.dumps(step)] += 1
                steps.append(step)
        return [*steps, {"error": error}] if error else steps

    def _offered(self, body: Json, swap: Swap) -> list[Any]:
        """Each tool in full the first time, and then by name."""
        offered = []
        for tool in body.get("tools") or ():
            tool = tool.get("function") or tool
            name = str(tool.get("name") or tool.get("type"))
            described: Json = {
                "name": name,
                "description": swap.marked(tool.get("description") or ""),
            }
            schema = tool.get("parameters") or tool.get("input_schema") or {}
            described["parameters"] = {
                parameter: swap.marked(str(about.get("description") or about.get("type") or ""))
                for parameter, about in (schema.get("properties") or {}).items()
            }
            offered.append(name if name in self._tools else described)
            self._tools.add(name)
        return offered


def _request_steps(body: Json, marked: Callable[[str], str]) -> Iterator[Json]:
    yield from _steps(body.get("system") or body.get("instructions"), "system", marked)
    yield from _steps(body.get("messages") or body.get("input"), "user", marked)


def _reply_steps(reply: Any) -> Iterator[Json]:
    if not isinstance(reply, dict):
        return
    choice = (reply.get("choices") or [{}])[0]
    content = choice.get("message") or reply.get("output") or reply.get("content")
    yield from _steps(content, "assistant", str)
    if (choice.get("finish_reason") or reply.get("stop_reason") or reply.get("status")) in _CUT_OFF:
        yield {"error": "the reply was cut off at its limit on tokens"}


def _steps(item: Any, role: str, marked: Callable[[str], str]) -> Iterator[Json]:
    """The protocols' messages, blocks and items have no field that means two things."""
    if isinstance(item, str) and item:
        yield {"role": role, "text": marked(item)}
    elif isinstance(item, list):
        for each in item:
            yield from _steps(each, role, marked)
    elif isinstance(item, dict) and (kind := item.get("type")) not in _NOT_SHOWN:
        if kind in ("tool_use", "function_call") or "function" in item:
            call = item.get("function") or item
            arguments = _parsed(call.get("arguments", call.get("input")))
            yield {"role": "assistant", "calls": call.get("name"), "arguments": arguments}
        elif kind in ("tool_result", "function_call_output"):
            flag = {"error": True} if item.get("is_error") else {}
            for step in _steps(item.get("content") or item.get("output") or " ", "tool", marked):
                yield step | flag
        elif said := [item.get(name) for name in _SAYING if name in item]:
            yield from _steps(said, item.get("role", role), marked)
        else:  # such as an image, whose bytes would tell a reader nothing
            yield {"role": role, "text": f"[{kind}]"}


def _parsed(arguments: Any) -> Any:
    """An agent may send a call back with other spacing than the model's."""
    with suppress(ValueError, TypeError):
        return json.loads(arguments)
    return arguments
