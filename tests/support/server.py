"""A model server on loopback that speaks the OpenAI and Anthropic protocols, faults included.

with ModelServer(lambda request: request.prompt.upper()) as server:
    model = resolve("model", {"name": "openai", "model": "m", "base_url": server.url})

`reply(request)` returns text, a `Reply`, a `Status`, `Drop()` or `Hang()`.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from attrs import field, frozen

_STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "content_filter": "refusal",
    "tool_calls": "tool_use",
}


@frozen
class Request:
    number: int
    """How many requests came before it."""
    path: str
    headers: dict
    """With names in lower case."""
    body: dict

    @property
    def anthropic(self):
        return self.path.partition("?")[0].endswith("/messages")

    @property
    def messages(self):
        """The turns, with Anthropic's system text as the first of them."""
        system = self.body.get("system")
        return [{"role": "system", "content": system}] * bool(system) + self.body["messages"]

    @property
    def prompt(self):
        """The last turn's text."""
        return _text_of(self.messages[-1]["content"])

    @property
    def text(self):
        """All the turns."""
        return "\n".join(_text_of(message["content"]) for message in self.messages)


def _text_of(content):
    if not isinstance(content, list):
        return content or ""
    return "\n".join(part.get("text") or _text_of(part.get("content")) for part in content)


@frozen
class Reply:
    """A 200. `finish` takes OpenAI's words for both protocols; `usage` is (input, output).

    `calls` lists the tools that it calls, each as (name, arguments).
    """

    text: str | None
    finish: str = "stop"
    usage: tuple[int, int] | None = (7, 3)
    refusal: str | None = None
    calls: tuple = ()

    def openai(self):
        message = {"role": "assistant", "content": self.text, "refusal": self.refusal}
        for n, (name, arguments) in enumerate(self.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            function = {"name": name, "arguments": text}
            call = {"id": f"call_{n}", "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
        return {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": self._finish}],
            "usage": self._usage("prompt_tokens", "completion_tokens"),
        }

    def anthropic(self):
        stop_reason = "refusal" if self.refusal else _STOP_REASONS.get(self._finish, self._finish)
        content = [] if self.text is None else [{"type": "text", "text": self.text}]
        for n, (name, arguments) in enumerate(self.calls):
            content.append(
                {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": arguments}
            )
        return {
            "type": "message",
            "role": "assistant",
            "content": content,
            "stop_reason": stop_reason,
            "usage": self._usage("input_tokens", "output_tokens"),
        }

    @property
    def _finish(self):
        return "tool_calls" if self.calls and self.finish == "stop" else self.finish

    def _usage(self, *names):
        if self.usage is None:
            return None
        return {**dict(zip(names, self.usage, strict=True)), "total_tokens": sum(self.usage)}


@frozen
class Status:
    """Any status. `body` is JSON data or bytes; without it, an error is built from the rest."""

    status: int
    message: str = "the server says no"
    code: str | None = None
    headers: dict = field(factory=dict)
    body: object = None


@frozen
class Drop:
    """Close the connection without an answer."""


@frozen
class Hang:
    """Stay silent until the server stops, or for `seconds`, and then drop the connection."""

    seconds: float | None = None


class ModelServer:
    """A context manager. `url` serves both protocols; `requests` lists what arrived, in order."""

    def __init__(self, reply):
        self.reply = reply
        self.requests = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, path, headers, body):
        with self._lock:
            request = Request(len(self.requests), path, headers, body)
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            return request, self.reply(request)
        finally:
            with self._lock:
                self._at_once -= 1


def unused_url():
    """An address on loopback where a server of ours has just stopped listening."""
    with ModelServer(None) as server:
        return server.url


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except (ConnectionError, json.JSONDecodeError):
            self.close_connection = True  # the client gave up, or was killed

    def do_POST(self):
        owner = self.server.owner
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if owner._stopping.is_set():
            return self._drop()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, answer = owner._answer(self.path, headers, body)
        if isinstance(answer, Hang):
            owner._stopping.wait(answer.seconds)
        if isinstance(answer, Hang | Drop):
            return self._drop()
        if isinstance(answer, Status):
            error = {"message": answer.message, "type": answer.code, "code": answer.code}
            data = {"type": "error", "error": error} if answer.body is None else answer.body
            return self._send(answer.status, data, answer.headers)
        reply = answer if isinstance(answer, Reply) else Reply(answer)
        data = reply.anthropic() if request.anthropic else reply.openai()
        about = {"id": f"reply-{request.number}", "model": body.get("model"), "created": 0}
        return self._send(200, about | data, {})

    def _send(self, status, data, headers):
        payload = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(status)
        standard = {"Content-Type": "application/json", "Content-Length": len(payload)}
        for name, value in (standard | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def _drop(self):
        self.close_connection = True

    def log_message(self, *_):
        pass
