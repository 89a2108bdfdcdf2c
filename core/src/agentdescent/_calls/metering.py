"""How code that runs inside a call reaches the budget: model clients, judges and sandboxes."""

from __future__ import annotations

import asyncio
import inspect
import re
import time
import warnings
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

from agentdescent._abilities.callables import IsMetered, SupportsChat
from agentdescent._abilities.lookup import declared, supports
from agentdescent._calls.runners import wait_for
from agentdescent._contracts.chat.messages import read_messages
from agentdescent._contracts.chat.turns import images_in, transcript
from agentdescent._contracts.encoding import content_digest
from agentdescent._contracts.errors import ConfigError, ContractError, UnusableReply
from agentdescent._contracts.tasks import Message
from agentdescent._contracts.usage import Usage

_REASONING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(</\1>\s*|\Z)", re.DOTALL)
_REASONING_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)(?:\s[^<>]*)?>")
_OPENING_QUOTE = re.compile(r"[\s(][`\"']")

Pace = Callable[[], float | None]


class Meter(Protocol):
    def request(
        self, send: Callable[[], Any], key: str, at_most: Usage, pace: Pace | None
    ) -> Any: ...
    async def request_async(
        self, send: Callable[[], Awaitable[Any]], key: str, at_most: Usage, pace: Pace | None
    ) -> Any: ...
    def report(self, usage: Usage) -> None: ...
    def trace(self, steps: tuple[Any, ...]) -> None: ...
    def warn(self, text: str) -> None: ...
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

    `send()` makes exactly one attempt. It calls `report_usage`, and then returns JSON data or
    raises `TransientError`, `UnusableReply`, `Unmeasured` or `BackendError`. A failure that reports
    nothing may have been billed, and is charged `at_most`; report zero for one that was not.

    `request` describes what is sent, so that a stored reply is never bought twice. `at_most` is
    reserved beforehand: give `output_tokens=0` where no cap is sent, and `cost=None` where there
    is no price. `pace()` gives the seconds to wait for a rate limit, and is asked again until it
    gives 0; the call's timeout starts after that.

    A client that sends everything this way sets `metered = True` on itself, so that invoking it
    is not counted as a call too. Outside a run, this just sends. The run is found through
    `contextvars`, so a thread of your own needs a copy of the context.
    """
    if meter := current_meter.get():
        return meter.request(send, content_digest(request), at_most, pace)
    while pace and (wait := pace()):
        time.sleep(wait)
    return send()


async def paid_request_async(
    send: Callable[[], Awaitable[Any]],
    *,
    request: Any,
    at_most: Usage,
    pace: Pace | None = None,
) -> Any:
    """`paid_request` for an `async` client. Waiting for the budget does not block the loop."""
    if meter := current_meter.get():
        return await meter.request_async(send, content_digest(request), at_most, pace)
    while pace and (wait := pace()):
        await asyncio.sleep(wait)
    return await send()


def report_usage(input_tokens: int = 0, output_tokens: int = 0, cost: float | None = None) -> None:
    """Bill tokens and cost to the call in progress. Your own callables may use it too."""
    if meter := current_meter.get():
        meter.report(Usage(0, input_tokens, output_tokens, cost))


def report_trace(*steps: Any) -> None:
    """Add steps, each text or JSON data, to the trace of the rollout in progress.

    They are stored with it, even if it then crashes, and come back as `Rollout.trace`.
    """
    if meter := current_meter.get():
        meter.trace(steps)


def report_warning(text: str) -> None:
    """Tell the user of a doubt about the call in progress. The same text is told once in a run.

    It is logged at once, and added to the result's `warnings`. Outside a run it is a `UserWarning`.
    """
    if meter := current_meter.get():
        meter.warn(text)
    else:
        warnings.warn(text, stacklevel=2)


def time_left() -> float | None:
    """Seconds until the engine gives up on the call in progress, if it ever will."""
    meter = current_meter.get()
    return meter.time_left() if meter else None


def call_model(
    model: Callable[[str], Any],
    prompt: str | Sequence[Message],
    temperature: float | None = None,
    *,
    tools: Sequence[Message] = (),
) -> str:
    """Ask any `prompt -> text` model from inside a solver or a scorer, as one counted call.

    A model with `chat(messages, temperature=None)` gets turns and the temperature; any other
    gets the turns as one text. Reasoning is removed, and no answer raises `UnusableReply`.

    Images need a model with `chat`, and `tools` one whose `chat` takes `tools=`. For any other they
    raise `ConfigError`.
    """

    def send() -> Any:
        reply = start_request(model, prompt, temperature, tools)
        if not inspect.isawaitable(reply):
            return reply
        meter = current_meter.get()
        return meter.wait_for(reply) if meter else wait_for(reply)

    if declared(model, IsMetered):
        return answer_of(send())
    request = [prompt, tools] if tools else prompt
    return answer_of(paid_request(send, request=request, at_most=Usage()))


def start_request(
    model: Any,
    prompt: str | Sequence[Message],
    temperature: float | None,
    tools: Sequence[Message] = (),
) -> Any:
    if isinstance(prompt, str) and temperature is None and not tools:
        return model(prompt)
    turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)
    chat = model.chat if supports(model, SupportsChat) and callable(model.chat) else None
    if tools:
        if not (chat and _takes_tools(chat)):
            raise ConfigError("to be offered tools, a model needs chat(messages, tools=...)")
        return model.chat(turns, temperature=temperature, tools=tools)
    if chat:
        return chat(turns, temperature=temperature)
    if not all(isinstance(t.get("content"), str) and not t.get("tool_calls") for t in turns):
        if images_in(turns := read_messages(turns, folder=None)):
            raise ConfigError("to be shown an image, a model needs chat(messages)")
        return model("\n\n".join(transcript(turns)))
    if len(turns) == 1:
        return model(turns[0]["content"])
    return model("\n\n".join(f"[{turn['role']}]\n{turn['content']}" for turn in turns))


def _takes_tools(chat: Callable[..., Any]) -> bool:
    parameters = inspect.signature(chat).parameters.values()
    return any(p.name == "tools" or p.kind is p.VAR_KEYWORD for p in parameters)


def answer_of(reply: Any) -> str:
    if reply is not None and not isinstance(reply, str):
        raise ContractError(f"a model must return text, not {type(reply).__name__}")
    answer = strip_reasoning(reply or "")
    if not answer.strip():
        raise UnusableReply("empty", "the reply held no text")
    return answer


def strip_reasoning(reply: str) -> str:
    """A reply without its leading `<think>` block. An unclosed one raises `UnusableReply`.

    A chat template may open the block itself, so the reply can hold the closing tag alone.
    """
    match = _REASONING.match(reply)
    if match and not match[2]:
        raise UnusableReply("cut-off", "the reply ended inside its reasoning")
    if match:
        return reply[match.end() :]
    first = next((tag for tag in _REASONING_TAG.finditer(reply) if not _is_quoted(tag)), None)
    return reply[first.end() :].lstrip() if first and first[1] else reply


def _is_quoted(tag: re.Match[str]) -> bool:
    """Whether the text only speaks of the tag, in quotes or in a fenced block."""
    before, after = tag.string[: tag.start()], tag.string[tag.end() :]
    is_fenced = before.count("```") % 2 == after.count("```") % 2 == 1
    in_quotes = _OPENING_QUOTE.fullmatch(f" {before}"[-2:]) and after.startswith(before[-1])
    return is_fenced or bool(in_quotes)
