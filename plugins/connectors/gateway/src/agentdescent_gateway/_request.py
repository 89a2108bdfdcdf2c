"""An agent's request as it is sent on: with the candidate's texts, and a cap on its reply."""

from __future__ import annotations

import json
from hashlib import blake2b

from attrs import frozen

from agentdescent import Usage
from agentdescent_gateway._asgi import Refused
from agentdescent_gateway._protocols import Json, Route, asking_for_usage, capped
from agentdescent_gateway._session import Session
from agentdescent_gateway._swap import Swap
from agentdescent_gateway._upstream import Upstream

_AROUND_A_REQUEST = 1000
"""The tokens that a service may add of its own, such as its instructions for using tools."""


@frozen
class Request:
    route: Route
    body: Json
    data: bytes
    digest: bytes
    swap: Swap
    set_fields: Json
    """Those that the gateway added or changed."""
    likely_tokens: int
    at_most: Usage

    @property
    def hides_usage(self) -> bool:
        return "stream_options" in self.set_fields

    def blamed_field(self, error: str) -> str | None:
        return next((name for name in self.set_fields if name in error), None)

    @classmethod
    def of(cls, route: Route, data: bytes, session: Session, upstream: Upstream) -> Request:
        swap, service = Swap(session.texts), upstream.service
        try:
            body = json.loads(data) if route.method == "POST" else {}
            if not isinstance(body, dict):
                raise ValueError("it is not an object")
            body = swap.apply(body) if route.stream else body
        except (ValueError, RecursionError) as error:
            raise Refused(400, f"the request is not usable JSON: {error}") from error
        caps, reply = capped(route, body, upstream.max_tokens, upstream.prefers_new_cap)
        usage = asking_for_usage(route, body)
        if swap.changed or caps or usage:
            data = json.dumps(body | caps | usage).encode()
        # Without an image, the bytes are as good a bound, and need no walk through the body.
        likely, most = service.input_tokens(body if b"image" in data else data)
        if body.get("tools"):
            most += _AROUND_A_REQUEST
        if body.get("previous_response_id") or body.get("conversation"):
            most += session.most_tokens
        # A reservation with no reply in it would be taken for one of unknown length.
        at_most = service.usage(most, reply if route.caps else 1)
        digest = blake2b(route.path.encode() + data, digest_size=16).digest()
        return cls(route, body, data, digest, swap, caps | usage, likely + reply, at_most)
