"""Carries one request through the run's budget to the upstream, and its reply back."""

from __future__ import annotations

import asyncio
import base64
import json
import time
import zlib
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

import aiohttp

from agentdescent import (
    AgentDescentError,
    BackendError,
    SearchEnded,
    TransientError,
    Unmeasured,
    UnusableReply,
    Usage,
    paid_request_async,
    report_usage,
    report_warning,
    time_left,
)
from agentdescent_gateway._asgi import Client
from agentdescent_gateway._request import Request
from agentdescent_gateway._session import Session
from agentdescent_gateway._upstream import Upstream

_GRACE = 1.0
"""Seconds to let a reply finish after its rollout has, so that its real cost is known."""
_FILTERED = "the model or its filter refused the agent's last request"
_STREAM = "text/event-stream"
_REQUEST_AT_FAULT = ("invalid_request", "invalid_prompt", "context_length", "content_filter")


class _Failed(Exception):
    """Ends a call without failing the rollout, since the agent may well try again by itself."""


class Relay:
    def __init__(
        self,
        request: Request,
        client: Client,
        session: Session,
        upstream: Upstream,
        record: Callable[[Any, str], None],
    ) -> None:
        self._request, self._client, self._session = request, client, session
        self._upstream, self._service, self._record = upstream, upstream.service, record
        self._waiting_since = time.monotonic()
        self._is_sent = self._abandoned = self._answered = False
        self._used: Usage | None = None
        """What the call cost. While this is unknown, a failure is charged its reservation."""

    def start(self) -> asyncio.Task[None]:
        self._task = asyncio.create_task(self._run(), context=self._session.context.copy())
        return self._task

    def rollout_ended(self) -> None:
        self._abandon()
        asyncio.get_running_loop().call_later(_GRACE * self._is_sent, self._task.cancel)

    async def _run(self) -> None:
        request, pacer = self._request, self._service.pacer
        watcher = asyncio.create_task(self._watch_agent())
        try:
            stored = await paid_request_async(
                self._send,
                request=request.digest.hex(),
                at_most=request.at_most,
                pace=partial(pacer.admit, request.likely_tokens),
            )
            if not self._is_sent:  # an earlier attempt at this rollout paid for it
                await self._replay(*stored)
        except _Failed:
            pass
        except asyncio.CancelledError:
            self._conclude(None, "the agent ended before this request was answered")
        except (AgentDescentError, SearchEnded) as error:
            self._session.fatal = self._session.fatal or error
            if not self._client.started:
                await self._client.fail(402, f"no more is sent for this task: {error}")
        finally:
            watcher.cancel()

    async def _send(self) -> list[str]:
        session, now = self._session, time.monotonic()
        session.held_up += now - session.failed_at.pop(self._request.digest, self._waiting_since)
        self._is_sent, self._waiting_since = True, now
        for warning in self._upstream.warnings:
            report_warning(warning)
        try:
            reply = await self._forward(time_left())
        finally:
            if used := self._used:
                report_usage(used.input_tokens, used.output_tokens, used.cost)
                self._service.pacer.correct(used.tokens - self._request.likely_tokens)
        if reply is None:
            raise _Failed
        # A stream's framing is many times the size of its text, and these replies may be stored.
        return [reply[0], base64.b64encode(zlib.compress(reply[1], 1)).decode()]

    async def _forward(self, seconds: float | None) -> tuple[str, bytes] | None:
        """The reply's type and bytes, or `None` if it failed."""
        request, client, upstream = self._request, self._client, self._upstream
        try:
            sending = upstream.send(
                request.route, client.query, client.headers, request.data, seconds
            )
            async with await sending as response:
                headers = upstream.headers_of(response)
                if response.status == 200 and response.content_type == _STREAM:
                    data = await self._stream(headers, response.content.iter_any())
                else:
                    data = await self._whole(response.status, headers, await response.read())
                return None if data is None else (response.content_type, data)
        except (aiohttp.ClientError, TimeoutError) as cause:
            if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
                self._used = self._service.usage(0, 0)
            await self._fail(upstream.lost(cause))
        return None

    async def _replay(self, kind: str, packed: str) -> None:
        data, headers = zlib.decompress(base64.b64decode(packed)), [("content-type", kind)]

        async def chunks() -> AsyncIterator[bytes]:
            yield data

        await (
            self._stream(headers, chunks()) if kind == _STREAM else self._whole(200, headers, data)
        )

    async def _whole(
        self, status: int, headers: list[tuple[str, str]], data: bytes
    ) -> bytes | None:
        service, data = self._service, self._upstream.without_key(data)
        try:
            reply = json.loads(data)
        except ValueError:
            reply = data.decode(errors="replace")
        real_status = service.status(status, reply)
        self._bill(reply.get("usage") if isinstance(reply, dict) else None)
        if real_status < 300 and not isinstance(reply, dict):
            await self._fail(self._no_reply(reply))
            return None
        if real_status >= 300:
            if not service.may_be_billed(real_status, reply):
                self._used = self._used or service.usage(0, 0)
            fault = service.fault(real_status, dict(headers), reply)
            if status in range(300, 400):  # the agent would follow it
                await self._fail(fault)
                return None
            self._note(fault, reply)
        else:
            self._succeed(reply)
        self._heard()
        await self._client.respond(status, headers, data)
        return data if real_status < 300 else None

    async def _stream(
        self, headers: list[tuple[str, str]], chunks: AsyncIterator[bytes]
    ) -> bytes | None:
        if (reader := self._request.route.stream) is None:
            await self._fail(self._no_reply("a stream"))
            return None
        stream, passed = reader(self._request.hides_usage), []
        await self._client.start(200, headers)
        while not stream.ended:
            chunk = await anext(chunks, b"")
            passed.append(self._upstream.without_key(stream.feed(chunk)))
            if stream.ended or not chunk:
                break
            if passed[-1]:
                self._heard()
                await self._client.write(passed[-1])
        # Some servers send no last event, and some no usage, but none of them only now and then.
        lacks_usage = self._upstream.reports_usage and not stream.usage
        if whole := stream.ended or (stream.complete and not lacks_usage):
            self._bill(stream.usage)
        if stream.error:
            at_fault = any(word in json.dumps(stream.error) for word in _REQUEST_AT_FAULT)
            self._note(
                self._service.fault(400 if at_fault else 500, {}, stream.error), stream.error
            )
        elif not whole:
            self._note(TransientError(f"{self._service.endpoint.url} cut its stream short"))
            return None  # the response is left unfinished, so the agent sees the cut too
        else:
            self._succeed({"usage": stream.usage} | stream.reply)
        self._heard()
        await self._client.write(passed[-1], last=True)
        async for _ in chunks:  # a connection is used again only once it has been read to its end
            pass
        return None if stream.error else b"".join(passed)

    def _no_reply(self, body: Any) -> AgentDescentError:
        said = f"{self._service.endpoint.url} sent no model's reply: {str(body)[:200]!r}"
        if str(body).lstrip().startswith("<") and not self._upstream.answers:
            return BackendError(f"{said}. Check base_url, which may need /v1")
        return TransientError(said)

    def _bill(self, usage: Any) -> None:
        free = self._service.usage(0, 0) if self._request.route.is_free else None
        self._used = self._service.reported(usage) or free
        if self._used and self._used.tokens:
            self._upstream.reports_usage = True
            self._session.most_tokens = max(self._session.most_tokens, self._used.tokens)

    def _succeed(self, reply: Any) -> None:
        self._upstream.answers += 1
        if self._request.route.caps:
            self._upstream.check_truncation(self._request.body, reply)
        is_refused = self._service.problem(200, reply) == "refusal"
        self._session.refusal = UnusableReply("refusal", _FILTERED) if is_refused else None
        if not self._abandoned:
            self._session.outages.pop(self._request.digest, None)
        self._conclude(reply, "")

    async def _fail(self, fault: AgentDescentError) -> None:
        """For a failure that the upstream did not put in a response that can be passed on."""
        if not self._answered:
            self._note(fault)
        if not self._client.started:
            await self._client.fail(502, str(fault), may_retry=isinstance(fault, TransientError))

    def _note(self, fault: AgentDescentError, error: Any = None) -> None:
        """A request that a working service will not take is the agent's failure, and is scored."""
        session, digest = self._session, self._request.digest
        if _is_rejection(fault) and (field := self._request.blamed_field(str(fault))):
            fault = self._upstream.refused_field(field, self._request.body, fault, error)
        is_rejected = _is_rejection(fault)
        if isinstance(fault, TransientError) or (is_rejected and not self._upstream.answers):
            session.outages[digest], session.failed_at[digest] = fault, self._waiting_since
        elif isinstance(fault, BackendError) and not is_rejected:
            session.fatal = session.fatal or fault
        elif isinstance(fault, UnusableReply) and fault.cause == "refusal":
            session.refusal = fault
        self._conclude(None, str(fault))

    def _conclude(self, reply: Any, error: str) -> None:
        if not self._answered:
            self._answered = True
            self._record(reply, error)

    def _heard(self) -> None:
        if not self._abandoned:
            self._session.heard(time.monotonic() - self._waiting_since)
        self._waiting_since = time.monotonic()

    def _abandon(self) -> None:
        if not (self._abandoned or self._answered):
            self._abandoned = True
            session, digest = self._session, self._request.digest
            if not self._is_sent:
                session.outages[digest] = TransientError("the agent gave up waiting for its turn")
            elif silence := session.long_silence(self._waiting_since):
                session.outages.setdefault(digest, self._upstream.stalled(digest, silence))
            session.failed_at[digest] = self._waiting_since

    async def _watch_agent(self) -> None:
        await self._client.left()
        self._abandon()
        if not self._is_sent:  # nobody would read the reply
            self._task.cancel()


def _is_rejection(fault: AgentDescentError) -> bool:
    return isinstance(fault, BackendError) and isinstance(fault, Unmeasured)
