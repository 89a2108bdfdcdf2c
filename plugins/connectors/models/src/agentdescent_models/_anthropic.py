"""Anthropic's Messages protocol."""

from __future__ import annotations

import json
from itertools import groupby
from typing import Any

from agentdescent.chat import parts_of, read_calls
from agentdescent_models._chat import ChatModel
from agentdescent_models._endings import finish_of, problem_of
from agentdescent_models._replies import Json, Reply, text_of
from agentdescent_models._requests import Request


class AnthropicModel(ChatModel):
    """A model at Anthropic, or behind a gateway that speaks its protocol.

    It serves as `agent=` and as `reflector=`. The manual's page on models lists the options.
    """

    _provider = "anthropic"
    _home = "https://api.anthropic.com"
    _required_cap = 4096

    def _connect(self) -> tuple[Any, Any]:
        import anthropic

        root = self._endpoint.url.removesuffix("/v1")  # this SDK adds it
        client = anthropic.Anthropic(
            base_url=root, open_telemetry=False, **self._client_options(anthropic)
        )
        return anthropic, client.messages.with_raw_response.create

    def _arguments(self, request: Request) -> Json:
        system = "\n\n".join(turn["content"] for turn in request.turns if turn["role"] == "system")
        rest = [turn for turn in request.turns if turn["role"] != "system"]
        arguments = {
            "messages": rest if request.plain else _messages(rest),
            "max_tokens": self._cap,
        }
        optional = {"system": system, "tools": [_tool(tool["function"]) for tool in request.tools]}
        return arguments | {name: value for name, value in optional.items() if value}

    def _reply(self, data: Json) -> Reply:
        calls = read_calls({"role": "assistant", "content": data["content"]})
        return Reply(text_of(data["content"]), finish_of(data), problem_of(data), calls)


def _messages(turns: list[Json]) -> list[Json]:
    """The two sides take turns, and tools' results are on the user's side."""
    sides = groupby(turns, lambda turn: "assistant" if turn["role"] == "assistant" else "user")
    return [
        {"role": role, "content": [block for turn in run for block in _blocks(turn)]}
        for role, run in sides
    ]


def _blocks(turn: Json) -> list[Json]:
    blocks = [
        part if "text" in part else _image(part["image_url"]["url"]) for part in parts_of(turn)
    ]
    if turn["role"] == "tool":
        optional = {"content": blocks, "is_error": turn.get("is_error")}
        result = {"type": "tool_result", "tool_use_id": turn["tool_call_id"]}
        return [result | {name: value for name, value in optional.items() if value}]
    if "name" in turn:  # this protocol has no field for who speaks
        blocks.insert(0, {"type": "text", "text": f"{turn['name']}:"})
    return [*blocks, *map(_tool_use, turn.get("tool_calls", ()))]


def _image(url: str) -> Json:
    if not url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": url}}
    media_type, data = url.removeprefix("data:").split(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def _tool_use(call: Json) -> Json:
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    return {"type": "tool_use", "id": call["id"], "name": name, "input": arguments}


def _tool(function: Json) -> Json:
    return {"input_schema" if key == "parameters" else key: v for key, v in function.items()}
