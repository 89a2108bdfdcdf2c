"""The one service to which the gateway sends requests, and the only holder of its key."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from agentdescent import AgentDescentError, BackendError, TransientError, Unmeasured
from agentdescent_gateway._protocols import Json, Route
from agentdescent_models import AnthropicModel, OpenAIModel, TruncationCheck

_LONGEST_SILENCE, _CONNECT_TIMEOUT = 600.0, 10.0
_OWN_HEADERS = frozenset(
    {
        *("host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"),
        *("content-length", "content-encoding", "accept-encoding", "expect", "date", "server"),
        *("authorization", "proxy-authorization", "x-api-key", "api-key", "cookie", "set-cookie"),
    }
)
"""These belong to one connection, or hold a credential, so they are passed on in neither way."""


class Upstream:
    """Made and used on the server's loop."""

    def __init__(self, model: OpenAIModel | AnthropicModel) -> None:
        self.service, self.max_tokens = model.service, model.max_tokens
        self.warnings = model.warnings
        self._endpoint = endpoint = model.service.endpoint
        self.check_truncation = TruncationCheck(model.model, endpoint.url)
        self._is_anthropic = isinstance(model, AnthropicModel)
        self._root = (
            endpoint.url.removesuffix("/v1") + "/v1" if self._is_anthropic else endpoint.url
        )
        address = urlsplit(self._root)
        self.prefers_new_cap = address.hostname == "api.openai.com"
        self._proxy = None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)
        self.answers = 0
        self.reports_usage = False
        self._first_stalls: dict[bytes, int] = {}
        """For each request that went unanswered, how many others had been answered by then."""
        self._reached = False
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
        )

    async def send(
        self,
        route: Route,
        query: str,
        headers: Mapping[str, str],
        body: bytes,
        seconds: float | None,
    ) -> aiohttp.ClientResponse:
        sent = {name: value for name, value in headers.items() if name not in _OWN_HEADERS}
        if key := self._endpoint.key:
            if route.is_anthropic or self._is_anthropic:
                sent["x-api-key"] = key
            if not (route.is_anthropic and self._is_anthropic):
                sent["authorization"] = f"Bearer {key}"
        sent |= self._endpoint.headers.values
        if own := self._endpoint.query:
            query = urlencode([*(p for p in parse_qsl(query) if p[0] not in own), *own.items()])
        response = await self._http.request(
            route.method,
            self._root + route.path + "?" * bool(query) + query,
            headers=sent,
            data=body or None,
            proxy=self._proxy,
            allow_redirects=False,  # it would be a request that nobody counted, with the key
            timeout=aiohttp.ClientTimeout(
                total=seconds, sock_connect=_CONNECT_TIMEOUT, sock_read=_LONGEST_SILENCE
            ),
        )
        self._reached = True
        return response

    def headers_of(self, response: aiohttp.ClientResponse) -> list[tuple[str, str]]:
        return [
            (name.lower(), self._endpoint.answer_without_key(value))
            for name, value in response.headers.items()
            if name.lower() not in _OWN_HEADERS
        ]

    def holds_key(self, data: bytes) -> bool:
        return any(secret.encode() in data for secret in self._endpoint.secrets)

    def without_key(self, data: bytes) -> bytes:
        if not self.holds_key(data):
            return data
        return self._endpoint.answer_without_key(data.decode("latin-1")).encode("latin-1")

    def lost(self, cause: BaseException) -> AgentDescentError:
        url, detail = self._endpoint.url, f"{type(cause).__name__}: {cause}"
        detail = self._endpoint.without_key(detail)
        if not isinstance(cause, aiohttp.ClientConnectorError):
            return TransientError(f"{url} gave no whole answer ({detail})")
        # A server that has answered before is probably restarting, and worth the wait.
        error = TransientError if self._reached else BackendError
        return error(f"cannot reach {url} ({detail}). Start the server, or check base_url")

    def stalled(self, request: bytes, silence: float) -> AgentDescentError:
        """A request that stalls again while others are answered is slow, and no outage."""
        cause = f"the agent gave up after the model had been silent for {silence:.1f} s"
        is_up = self._first_stalls.setdefault(request, self.answers) < self.answers
        return Unmeasured(f"{cause}, again") if is_up else TransientError(cause)

    def refused_field(
        self, field: str, body: Json, fault: Exception, error: Any
    ) -> AgentDescentError:
        """The service has refused a field that the gateway set, so the agent is not to blame."""
        if field == "max_tokens" and field not in body and self.service.refuses(field, error):
            self.prefers_new_cap = True
            return TransientError(str(fault))
        advice = "" if field == "stream_options" else "; raise the model's max_tokens, or remove it"
        return BackendError(f"{fault}. It was the gateway that set {field}{advice}")

    async def close(self) -> None:
        await self._http.close()
