"""A model server on loopback for agents: three protocols, tools, streams and faults.

`reply(request)` may be `async`. It returns text, a `Call`, a `Stream`, a `Status` or `Drop()`.
"""

import asyncio
import inspect
import json
import socket
import threading

from aiohttp import web
from attrs import frozen

from support.server import Drop, Status

KEY = "the-real-key-0123456789"


@frozen
class Call:
    name: str
    arguments: dict


@frozen
class Stream:
    """A streamed text that stops after `events`: for good, or until `resume` is set."""

    text: str
    events: int
    resume: threading.Event | None = None
    ending: dict | None = None
    """An event to end with."""


@frozen
class Request:
    number: int
    path: str
    headers: dict
    body: dict

    @property
    def turns(self):
        turns = self.body.get("messages") or self.body.get("input")
        return [{"role": "user", "content": turns}] if isinstance(turns, str) else turns

    @property
    def system(self):
        own = self.body.get("system") or self.body.get("instructions")
        return _text([own, *(turn for turn in self.turns if turn.get("role") == "system")])

    @property
    def user(self):
        return _text(next(turn for turn in self.turns if turn.get("role") == "user"))

    @property
    def tools(self):
        """Each tool's description, by its name."""
        tools = (tool.get("function", tool) for tool in self.body.get("tools") or ())
        return {tool["name"]: tool["description"] for tool in tools}

    @property
    def tool_result(self):
        last = self.turns[-1]
        last = last["content"][0] if isinstance(last.get("content"), list) else last
        kinds = ("tool", "tool_result", "function_call_output")
        return _text(last) if last.get("role") in kinds or last.get("type") in kinds else None


def _text(item):
    if isinstance(item, list):
        return "".join(map(_text, item))
    if isinstance(item, dict):
        return _text(item.get("text") or item.get("content") or item.get("output"))
    return item or ""


class Upstream:
    """A context manager. `tokens(request)` says what each reply is billed: input and output."""

    def __init__(self, reply, tokens=lambda request: (20, 5)):
        self.reply, self.tokens = reply, tokens
        self.requests = []
        self.billed = [0, 0]

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        serving = self._serve(listener)
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[serving])
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self, listener):
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, http):
        body = json.loads(await http.content.read() or "{}")
        headers = {name.lower(): value for name, value in http.headers.items()}
        request = Request(len(self.requests), http.path_qs, headers, body)
        self.requests.append(request)
        answer = self.reply(request)
        answer = await answer if inspect.isawaitable(answer) else answer
        if isinstance(answer, Drop):
            http.transport.abort()
            return web.Response()
        if isinstance(answer, Status):
            error = {"error": {"message": answer.message, "code": answer.code}}
            data = error if answer.body is None else answer.body
            sent = data if isinstance(data, bytes) else json.dumps(data).encode()
            headers = {"content-type": "application/json", **answer.headers}
            return web.Response(body=sent, status=answer.status, headers=headers)
        tokens = self.tokens(request)
        self.billed = [total + count for total, count in zip(self.billed, tokens, strict=True)]
        said = answer.text if isinstance(answer, Stream) else answer
        whole, events = _PROTOCOLS[http.path](said, body, tokens, f"call_{request.number}")
        if not body.get("stream"):
            return web.json_response(whole)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(http)
        for count, event in enumerate(events):
            if isinstance(answer, Stream) and count == answer.events:
                if answer.resume is None:
                    await response.write(_event(answer.ending) if answer.ending else b"")
                    break
                while not answer.resume.is_set():
                    await asyncio.sleep(0.005)
            await response.write(_event(event))
        return response


def _event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(said, body, tokens, call_id):
    about = {"id": "reply", "model": body["model"], "created": 1}
    usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    usage["total_tokens"] = sum(tokens)
    if isinstance(said, Call):
        first, second = _halves(json.dumps(said.arguments))

        def call(**function):
            return {"index": 0, "id": call_id, "type": "function", "function": function}

        message = {"content": None, "tool_calls": [call(name=said.name, arguments=first + second)]}
        pieces = [call(name=said.name, arguments=first), call(arguments=second)]
        deltas, finish = [{"tool_calls": [piece]} for piece in pieces], "tool_calls"
    else:
        message, deltas, finish = {"content": said}, [{"content": h} for h in _halves(said)], "stop"
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [about | {"object": "chat.completion.chunk"} | chunk for chunk in chunks]
    whole = about | {"object": "chat.completion", "choices": [choice], "usage": usage}
    return whole, [*events, "[DONE]"]


def _responses(said, body, tokens, call_id):
    if isinstance(said, Call):
        item = {"type": "function_call", "call_id": call_id, "name": said.name}
        item["arguments"], deltas = json.dumps(said.arguments), []
    else:
        content = [{"type": "output_text", "text": said, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
        deltas = [{"type": "response.output_text.delta", "delta": h} for h in _halves(said)]
    usage = {
        "input_tokens": tokens[0],
        "output_tokens": tokens[1],
        "total_tokens": sum(tokens),
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole = {"id": "reply", "object": "response", "model": body["model"], "created_at": 1}
    whole |= {"status": "completed", "usage": usage, "tools": []}
    whole["output"] = [item | {"id": "item", "status": "completed"}]
    return whole, [*deltas, {"type": "response.completed", "response": whole}]


def _messages(said, body, tokens, call_id):
    if isinstance(said, Call):
        block = {"type": "tool_use", "id": call_id, "name": said.name, "input": said.arguments}
        halves, empty, stop = _halves(json.dumps(said.arguments)), {"input": {}}, "tool_use"
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
    else:
        block, empty, stop = {"type": "text", "text": said}, {"text": ""}, "end_turn"
        deltas = [{"type": "text_delta", "text": half} for half in _halves(said)]
    about = {"id": "reply", "type": "message", "role": "assistant", "model": body["model"]}
    usage = {"input_tokens": tokens[0], "output_tokens": tokens[1]}
    opening = about | {"content": [], "usage": usage | {"output_tokens": 1}}
    return about | {"content": [block], "stop_reason": stop, "usage": usage}, [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop},
            "usage": {"output_tokens": tokens[1]},
        },
        {"type": "message_stop"},
    ]


_PROTOCOLS = {"/v1/chat/completions": _chat, "/v1/responses": _responses, "/v1/messages": _messages}
