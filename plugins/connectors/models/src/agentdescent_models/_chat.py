"""What the clients share: options, the bill, and one attempt at one request.

Retries, backoff, budgets and the journal are core's, which is why the SDKs' retries are off.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from attrs import evolve

from agentdescent import (
    AgentDescentError,
    BackendError,
    ConfigError,
    Rendered,
    Task,
    TransientError,
    paid_request,
    report_usage,
    report_warning,
    time_left,
)
from agentdescent.chat import parts_of, require_plain
from agentdescent_models._endings import Finishes
from agentdescent_models._endpoint import Endpoint
from agentdescent_models._faults import excerpt
from agentdescent_models._options import check_numbers, check_prices, checked_extras
from agentdescent_models._pacing import Pacer
from agentdescent_models._replies import Json, Reply
from agentdescent_models._requests import Request
from agentdescent_models._service import Service
from agentdescent_models._truncation import TruncationCheck

_DEFAULT_TIMEOUT, _CONNECT_TIMEOUT = 600.0, 10.0


class ChatModel(ABC):
    metered = True
    _provider: ClassVar[str]
    _home: ClassVar[str]
    _required_cap: ClassVar[int] = 0

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        extra_body: Mapping[str, Any] | None = None,
        extra_headers: Mapping[str, str] | None = None,
        input_price: float | None = None,
        cached_input_price: float | None = None,
        output_price: float | None = None,
        requests_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
    ) -> None:
        if not model.strip():
            raise ConfigError("the model needs a name")
        check_prices(input_price, cached_input_price, output_price)
        check_numbers(temperature=temperature)
        limits = {
            "requests_per_minute": requests_per_minute,
            "tokens_per_minute": tokens_per_minute,
        }
        check_numbers(positive=True, max_tokens=max_tokens, **limits)
        self.model, self.max_tokens, self.temperature = model, max_tokens, temperature
        self.input_price, self.output_price = input_price, output_price
        self.cached_input_price = cached_input_price
        self.extra_body = checked_extras(extra_body)
        self._cap = max_tokens or self._required_cap
        self._endpoint = Endpoint.of(
            self._provider, self._home, base_url, api_key_env, extra_headers
        )
        if self._endpoint.key and "authorization" in self._endpoint.headers.values:
            raise ConfigError("api_key_env and extra_headers both set Authorization; keep one")
        self.warnings = self._endpoint.warnings
        pacer = Pacer(requests_per_minute, tokens_per_minute)
        self.service = Service(
            model, self._endpoint, pacer, input_price, output_price, cached_input_price
        )
        self._check_truncation = TruncationCheck(model, self._endpoint.url)
        self._refused: set[str] = set()
        self._reached = self._understood = False
        self._finishes = Finishes(self._endpoint.url)
        self._sdk, self._create = self._connect()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r}, base_url={self._endpoint.url!r})"

    @property
    def identity(self) -> dict[str, Any]:
        """What decides the answers, and so must not change when a run is resumed."""
        return self._request_options | {"base_url": self._endpoint.full_url}

    @property
    def _request_options(self) -> dict[str, Any]:
        return {
            "provider": self._provider,
            "model": self.model,
            "max_tokens": self.max_tokens,
            "temperature": self.temperature,
            "extra_body": self.extra_body,
        }

    @property
    def priced(self) -> bool:
        """Whether the cost of a call is known."""
        return self.input_price is not None

    def check_run(self, seed: Rendered, tasks: Sequence[Task], budgets: object) -> None:
        """Refuse, before any call, a task that could not be sent whole."""
        has_own_messages = type(seed).messages is not Rendered.messages
        for task in tasks:
            self._check_tools(task.tools)
            if has_own_messages and (task.history or task.images):
                _messages(seed, task)

    def solve(self, rendered: str, task: Task) -> str:
        """Answer a task under an artifact."""
        artifact = rendered if isinstance(rendered, Rendered) else Rendered(rendered)
        messages = _messages(artifact, task)
        # A subclass's own `chat` may know nothing of tools.
        return self.chat(messages, tools=task.tools) if task.tools else self.chat(messages)

    def __call__(self, prompt: str) -> str:
        """Answer one message."""
        return self.chat([{"role": "user", "content": prompt}])

    def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        temperature: float | None = None,
        *,
        tools: Sequence[Mapping[str, Any]] = (),
    ) -> str:
        """Answer a conversation. A temperature that the model was built with takes precedence.

        The messages and the tools may be in either provider's shape. A reply that calls tools
        comes back as the JSON text of `{"tool_calls": [{"name": ..., "arguments": {...}}]}`.
        """
        self._check_tools(tools)
        request = Request.of(messages, tools)
        likely, most = request.input_tokens()
        likely += self.max_tokens or 0
        described = [self._request_options, request.turns, temperature, *request.tools]
        while True:
            answer: str | None = paid_request(
                partial(self._attempt, request, temperature, likely),
                request=described,
                at_most=self.service.usage(most, self._cap),
                pace=partial(self.service.pacer.admit, likely),
            )
            if answer is not None:
                return answer

    @abstractmethod
    def _connect(self) -> tuple[Any, Callable[..., Any]]:
        """The SDK's module, and its function that sends a request and gives the raw response."""

    @abstractmethod
    def _arguments(self, request: Request) -> Json: ...

    @abstractmethod
    def _reply(self, data: Json) -> Reply: ...

    def _check_tools(self, tools: Sequence[Any]) -> None:
        if tools and "tools" in self.extra_body:
            raise ConfigError("the request has tools, and so has extra_body; keep one set")

    def _client_options(self, sdk: Any) -> Json:
        # A redirect would be a request that nobody counted, and could take the key elsewhere.
        http = sdk.DefaultHttpxClient(follow_redirects=False)
        return {"api_key": self._endpoint.key or "none", "max_retries": 0, "http_client": http}

    def _headers(self) -> Json:
        """Where a header holds the key, the SDK's placeholder for one would be refused."""
        headers = self._endpoint.headers
        if self._endpoint.key or not headers.key_header:
            return {**headers.values}
        return {"authorization": self._sdk.omit, **headers.values}

    def _optional(self) -> set[str]:
        """The parameters that a request can be sent again without, if the server refuses them."""
        return {"temperature"}

    def _attempt(self, request: Request, temperature: float | None, likely: int) -> str | None:
        """The answer, or `None` if the request is to be sent again at once."""
        for warning in self.warnings:
            report_warning(warning)
        optional, arguments, extras = (
            self._optional(),
            self._arguments(request),
            {**self.extra_body},
        )
        temperature = temperature if self.temperature is None else self.temperature
        if temperature is not None and "temperature" not in self._refused:
            extras["temperature"] = temperature
        response = self._post(arguments, extras)
        if isinstance(response, AgentDescentError):
            raise response
        try:
            body = response.json()
        except ValueError:
            body = response.text
        self._bill(body, likely)
        status = self.service.status(response.status_code, body)
        if status < 300:
            self._check_truncation(arguments, body)
            return self._answer(body)
        if not self.service.may_be_billed(status, body):
            self._bill_nothing()
        fault = self.service.fault(status, response.headers, body)
        sent = optional & {*arguments, *extras}
        refused = {name for name in sent if self._is_refused(name, body)}
        if not (refused and status in (400, 422) and isinstance(fault, BackendError)):
            raise fault
        if "temperature" in refused:
            report_warning(f"{self.model} takes no temperature; none is sent")
        self._refused |= refused
        return None

    def _is_refused(self, parameter: str, body: Any) -> bool:
        # A temperature that an optimizer chose is only a wish, so any complaint about it will do.
        if parameter == "temperature" and self.temperature is None:
            return parameter in json.dumps(body)
        return self.service.refuses(parameter, body)

    def _post(self, arguments: Json, extras: Json) -> Any:
        """The response, or the error to raise: raised here, it would carry the key as context."""
        seconds = time_left() or _DEFAULT_TIMEOUT
        timeout = self._sdk.Timeout(seconds, connect=min(seconds, _CONNECT_TIMEOUT))
        options = {"extra_headers": self._headers(), "extra_query": self._endpoint.query}
        try:
            raw = self._create(
                model=self.model, extra_body=extras, timeout=timeout, **options, **arguments
            )
            response = raw.http_response
        except self._sdk.APIStatusError as error:
            response = error.response
        except self._sdk.APIConnectionError as error:
            return self._lost(error.__cause__ or error)
        self._reached = True
        return response

    def _lost(self, cause: BaseException) -> AgentDescentError:
        kind, url = type(cause).__name__, self._endpoint.url
        detail = self._endpoint.without_key(f"{kind}: {cause}")
        if kind in ("ConnectError", "ConnectTimeout", "PoolTimeout"):  # nothing was sent
            self._bill_nothing()
        if kind != "ConnectError":
            return TransientError(f"{url} gave no answer ({detail})")
        # A server that has answered before is probably restarting, and worth the wait.
        error = TransientError if self._reached else BackendError
        return error(f"cannot reach {url} ({detail}). Start the server, or check base_url")

    def _answer(self, body: Any) -> str | None:
        try:
            reply = self._reply(body)
        except (AttributeError, ConfigError, LookupError, TypeError):
            reply = None
        if reply is None:
            said = f"{self._endpoint.url} sent no model's reply: {excerpt(body, self._endpoint)}"
            is_web_page = isinstance(body, str) and body.lstrip().startswith("<")
            if is_web_page and not self._understood:
                raise BackendError(f"{said}. Check base_url, which may need /v1")
            raise TransientError(said)
        self._understood = True
        if reply.is_cut_before_answering:
            limit = f"max_tokens = {self._cap}" if self._cap else "the server's limit on tokens"
            report_warning(
                f"{self.model} met {limit} before it gave any answer, as a model that reasons "
                "may; set a higher max_tokens"
            )
        text = self._endpoint.answer_without_key(reply.text)
        answer = self._endpoint.answer_without_key(evolve(reply, text=text).answer())
        return answer if self._finishes.is_whole(reply.finish) else None

    def _bill(self, body: Any, likely: int) -> None:
        if isinstance(body, dict) and (used := self.service.reported(body.get("usage"))):
            report_usage(used.input_tokens, used.output_tokens, used.cost)
            self.service.pacer.correct(used.tokens - likely)

    def _bill_nothing(self) -> None:
        """Say that a request was not served, or the run would charge it its reservation."""
        report_usage(cost=self.service.usage(0, 0).cost)


def _messages(artifact: Rendered, task: Task) -> Sequence[Json]:
    messages = artifact.messages(task)
    if type(artifact).messages is not Rendered.messages and not _holds(messages, task):
        require_plain(task, f"{type(artifact).__name__}.messages()")
    return messages


def _holds(messages: Sequence[Json], task: Task) -> bool:
    """Whether the messages that a strategy made kept the task's history and images."""
    if not (task.history or task.images):
        return True
    own = Rendered("").messages(task)
    earlier = [turn for turn in own[: len(task.history)] if turn["role"] != "system"]
    parts = [part for turn in messages if turn.get("content") for part in parts_of(turn)]
    images = parts_of(own[-1])[: len(task.images)]
    return all(turn in messages for turn in earlier) and all(part in parts for part in images)
