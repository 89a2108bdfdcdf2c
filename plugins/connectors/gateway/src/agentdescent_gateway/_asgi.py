"""The agent's side of one HTTP exchange."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

Message = Mapping[str, Any]


class Refused(Exception):
    """The gateway will not forward a request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(
        self,
        scope: Message,
        receive: Callable[[], Awaitable[Message]],
        send: Callable[[Any], Awaitable[None]],
    ) -> None:
        self.method, self.path = scope["method"], scope["path"]
        self.query: str = scope["query_string"].decode("latin-1")
        self.headers: dict[str, str] = {
            name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]
        }
        self.started = self.finished = False
        self._receive, self._send = receive, send

    @property
    def tokens(self) -> list[str]:
        bearer = self.headers.get("authorization", "").partition(" ")[2]
        return [bearer.strip(), self.headers.get("x-api-key", "").strip()]

    async def body(self, limit: int) -> bytes:
        too_large = Refused(413, f"the request is over max_request_bytes, which is {limit:,}")
        if int(self.headers.get("content-length", 0)) > limit:
            raise too_large
        body, more = bytearray(), True
        while more:
            message = await self._receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > limit:
                raise too_large
        return bytes(body)

    async def left(self) -> None:
        """Wait until the agent closes the connection, or the response is finished."""
        await self._receive()

    async def start(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self.started = True
        encoded = [(name.encode(), value.encode(errors="replace")) for name, value in headers]
        await self._send({"type": "http.response.start", "status": status, "headers": encoded})

    async def write(self, data: bytes, last: bool = False) -> None:
        self.finished = last
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})

    async def respond(self, status: int, headers: Iterable[tuple[str, str]], body: bytes) -> None:
        await self.start(status, [*headers, ("content-length", str(len(body)))])
        await self.write(body, last=True)

    async def fail(self, status: int, message: str, may_retry: bool = False) -> None:
        """An error of the gateway's own, in a form that both vendors' SDKs read."""
        error = {"type": "gateway_error", "message": f"AgentDescent's gateway: {message}"}
        headers = {"content-type": "application/json", "x-should-retry": str(may_retry).lower()}
        body = json.dumps({"type": "error", "error": error}).encode()
        await self.respond(status, headers.items(), body)
