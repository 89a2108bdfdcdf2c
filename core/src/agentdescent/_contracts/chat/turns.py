"""Turns that have been read: as a model is sent them, and as a reader is shown them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from agentdescent._contracts.chat.images import Image
from agentdescent._contracts.chat.shapes import Json


def with_urls(data: Any) -> Any:
    """A copy of some turns in which each `Image` is its URL, so that they can be sent."""
    if isinstance(data, Image):
        return data.url
    if isinstance(data, Mapping):
        return {key: with_urls(value) for key, value in data.items()}
    return [*map(with_urls, data)] if isinstance(data, list | tuple) else data


def transcript(turns: Iterable[Mapping[str, Any]]) -> list[str]:
    """A task's history as one `role: text` for each turn. An image is only marked."""
    lines, tools = [], {}
    for turn in turns:
        said = [part.get("text", "[image]") for part in parts_of(turn)]
        for call in turn.get("tool_calls", ()):
            tools[call["id"]] = name = call["function"]["name"]
            said.append(f"[calls {name} with {call['function']['arguments']}]")
        speaker = [turn["role"], turn.get("name") or tools.get(turn.get("tool_call_id"))]
        speaker.append("(error)" if turn.get("is_error") else None)
        lines.append(f"{' '.join(filter(None, speaker))}: {' '.join(said)}")
    return lines


def parts_of(turn: Mapping[str, Any]) -> list[Json]:
    """A turn's content as a list of text and image parts."""
    content = turn["content"]
    return (
        [{"type": "text", "text": content}] * bool(content) if isinstance(content, str) else content
    )


def images_in(turns: Iterable[Mapping[str, Any]]) -> list[Image]:
    parts = (part for turn in turns for part in parts_of(turn))
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
