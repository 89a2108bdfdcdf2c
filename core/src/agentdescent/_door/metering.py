"""How code that runs inside a call reaches the door: model clients, judges and sandboxes."""

from __future__ import annotations

import asyncio
import inspect
import re
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.errors import ContractError, UnusableReply
from agentdescent._contracts.tasks import Message
from agentdescent._contracts.usage import Usage

_REASONING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(</\1>\s*|\Z)", re.DOTALL)


Pace = Callable[[], float | None]


class Meter(Protocol):
    def request(
        self, send: Callable[[], Any], key: str, at_most: Usage, pace: Pace | None
    ) -> Any: ...
    def report(self, usage: Usage) -> None: ...
    def time_left(self) -> float | None: ...
    def wait_for(self, awaitable: Any) -> Any: ...


current_meter: ContextVar[Meter | None] = ContextVar("agentdescent_meter", default=None)


def paid_request(
    send: Callable[[], Any],
    *,
    request: Any,
    at_most: Usage,
    pace: Pace | None = None,
) -> Any:
    """Send one request of a model client through the run's budget and journal.

    `send()` makes exactly one attempt. It calls `report_usage`, even for a failure, and then
    returns JSON data or raises `TransientError`, `UnusableReply` or `BackendError`. `request`
    describes what is sent, so that a journalled reply is never bought twice. `at_most` is
    reserved beforehand: give `output_tokens=0` where no cap is sent, and `cost=None` where there
    is no price. `pace()` gives the seconds to wait for a rate limit, and is asked again until it
    gives 0; the call's timeout starts after that.

    A client that sends everything this way sets `metered = True` on itself, so that invoking it
    is not counted as a call too. Outside a run, this just sends.
    """
    if meter := current_meter.get():
        return meter.request(send, content_digest(request), at_most, pace)
    while pace and (wait := pace()):
        time.sleep(wait)
    return send()


def report_usage(input_tokens: int = 0, output_tokens: int = 0, cost: float | None = None) -> None:
    """Bill tokens and cost to the call in progress. Your own callables may use it too."""
    if meter := current_meter.get():
        meter.report(Usage(0, input_tokens, output_tokens, cost))


def time_left() -> float | None:
    """Seconds until the engine gives up on the call in progress, if it ever will."""
    meter = current_meter.get()
    return meter.time_left() if meter else None


def call_model(
    model: Callable[[str], Any], prompt: str | Sequence[Message], temperature: float | None = None
) -> str:
    """Ask any `prompt -> text` model from inside a solver or a scorer, as one counted call.

    A model with `chat(messages, temperature=None)` gets turns and the temperature; any other
    gets the turns as one text. Reasoning is removed, and no answer raises `UnusableReply`.
    """

    def send() -> Any:
        reply = start_request(model, prompt, temperature)
        if not inspect.isawaitable(reply):
            return reply
        meter = current_meter.get()
        return meter.wait_for(reply) if meter else asyncio.run(awaited(reply))

    if trait(model, "metered"):
        return answer_of(send())
    return answer_of(paid_request(send, request=prompt, at_most=Usage()))


def start_request(model: Any, prompt: str | Sequence[Message], temperature: float | None) -> Any:
    if isinstance(prompt, str) and temperature is None:
        return model(prompt)
    turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)
    if callable(getattr(model, "chat", None)):
        return model.chat(turns, temperature=temperature)
    if len(turns) == 1:
        return model(turns[0]["content"])
    return model("\n\n".join(f"[{turn['role']}]\n{turn['content']}" for turn in turns))


def answer_of(reply: Any) -> str:
    if reply is not None and not isinstance(reply, str):
        raise ContractError(f"a model must return text, not {type(reply).__name__}")
    answer = strip_reasoning(reply or "")
    if not answer.strip():
        raise UnusableReply("empty", "the reply held no text")
    return answer


def strip_reasoning(reply: str) -> str:
    """A reply without its leading `<think>` block. An unclosed one raises `UnusableReply`."""
    match = _REASONING.match(reply)
    if match and not match[2]:
        raise UnusableReply("cut-off", "the reply ended inside its reasoning")
    return reply[match.end() :] if match else reply


def trait(function: Any, name: str, default: Any = None) -> Any:
    """An attribute of a callable, or of the object that it is a method of."""
    return getattr(function, name, getattr(getattr(function, "__self__", None), name, default))


async def awaited(awaitable: Any) -> Any:
    return await awaitable
