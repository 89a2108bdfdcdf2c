"""The server on loopback, which lives in a thread of its own for as long as a run does."""

from __future__ import annotations

import asyncio
import json
import logging
import socket
import threading
import warnings
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, Self

import uvicorn

from agentdescent import BackendError, report_trace
from agentdescent_gateway._asgi import Client, Refused
from agentdescent_gateway._checks import Checks
from agentdescent_gateway._endpoint import HOST, Endpoint
from agentdescent_gateway._protocols import ROUTES
from agentdescent_gateway._relay import Relay
from agentdescent_gateway._request import Request
from agentdescent_gateway._session import Session
from agentdescent_gateway._upstream import Upstream
from agentdescent_models import AnthropicModel, OpenAIModel

_THREAD = "agentdescent-gateway"
_BACKLOG = 4096
_KEEP_ALIVE = 3600
"""Seconds. To close an idle connection is to race with the agent's next request."""


class Server:
    def __init__(
        self,
        model: OpenAIModel | AnthropicModel,
        checks: Checks,
        max_request_bytes: int,
        records: bool,
    ) -> None:
        self._model, self._checks = model, checks
        self._max_request_bytes, self._records = max_request_bytes, records
        self._sessions: dict[str, Session] = {}
        self._issued: set[str] = set()
        self._models_seen: set[str] = {model.model}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        listener = socket.create_server((HOST, 0), backlog=_BACKLOG)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._url = f"http://{HOST}:{listener.getsockname()[1]}"
        logging.getLogger("uvicorn.error").addFilter(_is_not_ours)
        ready: Future[None] = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listener, ready)], name=_THREAD, daemon=True
        )
        self._thread.start()
        ready.result()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            ending = [self._on_loop(self._end(session)) for session in self._sessions.values()]
            self._sessions.clear()
        for each in ending:
            each.result()
        self._uvicorn.should_exit = True
        self._thread.join()

    def open(self, session: Session) -> Endpoint:
        self._sessions[session.token] = session
        self._issued.add(session.token)
        session.stale_before = self._checks.stale_tokens
        return Endpoint(f"{self._url}/v1", self._url, session.token)

    def close(self, session: Session) -> None:
        """End its token, and wait until each of its requests is on the bill."""
        with self._lock:
            if self._sessions.pop(session.token, None) is None:
                return
            ending = self._on_loop(self._end(session))
        ending.result()

    def _on_loop(self, work: Coroutine[Any, Any, None]) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _end(self, session: Session) -> None:
        session.ended = True
        for tell in session.handlers.values():
            tell()
        if session.handlers:
            await asyncio.wait(session.handlers)

    async def _serve(self, listener: socket.socket, ready: Future[None]) -> None:
        try:
            self._loop, self._upstream = asyncio.get_running_loop(), Upstream(self._model)
            config = uvicorn.Config(
                self._handle,
                interface="asgi3",
                http="httptools",
                ws="none",
                lifespan="off",
                log_config=None,
                proxy_headers=False,
                server_header=False,
                backlog=_BACKLOG,
                timeout_keep_alive=_KEEP_ALIVE,
                timeout_graceful_shutdown=2,
            )
            config.load()
            self._uvicorn = uvicorn.Server(config)
        except Exception as error:
            ready.set_exception(error)
            return
        ready.set_result(None)
        try:
            await self._uvicorn.serve([listener])
        finally:
            await self._upstream.close()

    async def _handle(self, scope: Any, receive: Any, send: Any) -> None:
        client = Client(scope, receive, send)
        session = next(filter(None, map(self._sessions.get, client.tokens)), None)
        if session is None:
            self._checks.bad_token = True
            self._checks.stale_tokens += not self._issued.isdisjoint(client.tokens)
            await client.fail(401, "the request lacks the token of a rollout that is under way")
            return
        try:
            request = await self._read(client, session)
        except Refused as refusal:
            if self._records:
                session.context.copy().run(
                    report_trace, {"error": f"the gateway refused it: {refusal}"}
                )
            await client.fail(refusal.status, str(refusal))
            return
        record = partial(self._record, session, request)
        relay = Relay(request, client, session, self._upstream, record)
        session.handlers[handler := relay.start()] = relay.rollout_ended
        try:
            await handler
        except Exception as error:  # a fault of ours must not become the agent's score
            session.fatal = session.fatal or BackendError(f"the gateway failed: {error!r}")
        finally:
            del session.handlers[handler]

    async def _read(self, client: Client, session: Session) -> Request:
        session.requests += 1
        self._checks.saw_request(session.task.id)
        if (route := ROUTES.get((client.method, client.path.removeprefix("/v1")))) is None:
            known = ", ".join(f"/v1{path}" for _, path in ROUTES)
            session.unknown_route = (
                f"the agent asked for {client.method} {client.path[:100]}, which the gateway "
                f"cannot meter; it forwards only {known}"
            )
            raise Refused(404, session.unknown_route)
        data = await client.body(self._max_request_bytes)
        if session.ended:
            raise Refused(401, "the rollout has ended")
        request = Request.of(route, data, session, self._upstream)
        self._checks.saw_texts(request.swap.found)
        if route.caps and self._model.priced:
            self._note_model(str(request.body.get("model")))
        return request

    def _note_model(self, name: str) -> None:
        if name not in self._models_seen:
            self._models_seen.add(name)
            priced = self._model.model
            message = (
                f"the agent asks for the model {name!r}, which is billed at {priced!r}'s prices"
            )
            warnings.warn(message, stacklevel=1)

    def _record(self, session: Session, request: Request, reply: Any, error: str) -> None:
        if self._records and (request.route.caps or error):
            steps = session.trace.steps(request.body, request.swap, reply, error)
            if self._upstream.holds_key(request.data):  # an agent in this process can find it
                steps = json.loads(self._upstream.without_key(json.dumps(steps).encode()))
            report_trace(*steps)


def _is_not_ours(record: logging.LogRecord) -> bool:
    """The server logs each stream that we cut on purpose. The caller's own servers still log."""
    return threading.current_thread().name != _THREAD
