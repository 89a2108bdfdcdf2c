"""The routes that the gateway forwards, and how each one caps its reply."""

from __future__ import annotations

from typing import Any

from attrs import frozen

from agentdescent_gateway._streams import ChatStream, MessagesStream, ResponsesStream, Stream

Json = dict[str, Any]


@frozen
class Route:
    path: str
    method: str = "POST"
    caps: tuple[str, ...] = ()
    """The fields that limit the reply. A route with none writes no text."""
    stream: type[Stream] | None = None
    is_free: bool = False

    @property
    def is_anthropic(self) -> bool:
        return self.path.startswith("/messages")


CHAT = Route("/chat/completions", caps=("max_tokens", "max_completion_tokens"), stream=ChatStream)
ROUTES = {
    (route.method, route.path): route
    for route in (
        CHAT,
        Route("/responses", caps=("max_output_tokens",), stream=ResponsesStream),
        Route("/messages", caps=("max_tokens",), stream=MessagesStream),
        Route("/messages/count_tokens", is_free=True),
        Route("/embeddings"),
        Route("/models", "GET", is_free=True),
    )
}


def capped(route: Route, body: Json, cap: int | None, prefers_new_name: bool) -> tuple[Json, int]:
    """The fields to set so that the reply keeps to `cap`, and its most tokens: 0 if unknown."""
    own = {name: body[name] for name in route.caps if body.get(name) is not None}
    if cap and route.caps:
        # OpenAI's reasoning models refuse the old name; other servers may ignore the new one.
        asked = own or {route.caps[-1 if prefers_new_name else 0]: cap}
        if not prefers_new_name:
            asked = {route.caps[0]: next(iter(asked.values()))} | asked
        own = {name: min(_count(value) or cap, cap) for name, value in asked.items()}
    changes = {name: value for name, value in own.items() if body.get(name) != value}
    return changes, max(map(_count, own.values()), default=0) * (_count(body.get("n")) or 1)


def asking_for_usage(route: Route, body: Json) -> Json:
    """The fields to set so that a stream says what it used."""
    options = body.get("stream_options") or {}
    if route is not CHAT or not body.get("stream") or not isinstance(options, dict):
        return {}
    if options.get("include_usage"):
        return {}
    return {"stream_options": options | {"include_usage": True}}


def _count(value: Any) -> int:
    """Some servers take a number below 1 to mean no limit."""
    return int(value) if isinstance(value, int | float) and 1 <= value < 1e12 else 0
