"""Sends one request of a DSPy model, reports what it used, and sorts its failures."""

from __future__ import annotations

import asyncio
from contextvars import Context
from functools import cache
from typing import Any

from agentdescent import (
    AgentDescentError,
    BackendError,
    TransientError,
    Unmeasured,
    UnusableReply,
    report_usage,
)
from agentdescent_models import Service, TruncationCheck

_truncation_check = cache(TruncationCheck)
"""One for each model and address, since a model's copies last for one rollout."""


def send(lm: Any, caller: Context, awaited: bool, prompt: Any, options: dict[str, Any]) -> Any:
    """`lm` is a copy for this request alone, and `caller` holds the program's DSPy settings."""
    import dspy

    entries: list[dict[str, Any]] = []
    record, lm.update_history = lm.update_history, entries.append

    def ask() -> Any:
        with dspy.context(disable_history=False):  # Only the history tells the cost.
            return asyncio.run(lm.acall(prompt, **options)) if awaited else lm(prompt, **options)

    try:
        reply = caller.run(ask)
    except dspy.LMError as error:
        if _was_free(error):
            report_usage(cost=0.0)
        raise _fault(error) from error
    for entry in entries:
        usage = entry["response"].usage
        if usage.input_tokens is not None or usage.output_tokens is not None:
            report_usage(usage.input_tokens or 0, usage.output_tokens or 0, entry["cost"])
        check = _truncation_check(lm.model, str(lm.kwargs.get("api_base")))
        check(entry["messages"], entry["response"].provider_data)
        caller.run(record, entry)
        caller.run(lm._agentdescent_remember, entry)
    if entries and not lm.supports_decision_requests:  # A decision's answer is not in its text.
        _check(entries[-1]["response"])
    return reply


def _was_free(error: Any) -> bool:
    """Whether the server did no work. Behind a gateway that timed out, it may have."""
    if error.status:
        return bool(error.status >= 400 and not Service.may_be_billed(error.status))
    while error and not isinstance(error, ConnectionRefusedError):
        error = error.__cause__
    return error is not None


def _fault(error: Any) -> AgentDescentError:
    import dspy

    said = str(error)
    if isinstance(error, dspy.ContextWindowExceededError) or error.status == 413:
        return UnusableReply("context-overflow", said)
    # An error that came inside a 200 has its status as its code.
    status = error.status or Service.status(200, {"error": {"code": error.provider_code}})
    if Service.problem(status, f"{error.provider_code} {said}"):
        return UnusableReply("refusal", said)
    if dspy.is_retryable_lm_error(error):
        wait = Service.retry_after({}, said) if error.retry_after is None else error.retry_after
        return TransientError(said, wait, isinstance(error, dspy.LMRateLimitError))
    for_every_row = dspy.LMUnsupportedModelError | dspy.LMAuthError | dspy.LMBillingError
    if error.status not in (400, 422) or isinstance(error, for_every_row):
        return BackendError(said)
    return Unmeasured(said)


def _check(response: Any) -> None:
    parts, finish = response.message.parts, response.finish_reason
    # DSPy reads a finish reason that it does not know as `stop`, so the service's own is asked.
    body = response.provider_data
    status = Service.status(200, body)
    if problem := Service.problem(status, body):
        raise UnusableReply(problem, "the service ended its reply early")
    if finish == "length":
        raise UnusableReply("cut-off", "the reply ended at the token limit")
    if finish == "error" or status != 200:
        raise TransientError("the reply ended with an error, or for an unknown reason")
    if finish == "content_filter" or any(part.type == "refusal" for part in parts):
        raise UnusableReply("refusal", "the model or its filter refused to answer")
    answer = [part for part in parts if part.type != "thinking"]
    if all(part.type == "text" and not part.text.strip() for part in answer):
        raise UnusableReply("empty", f"the reply ended with {finish!r} and held no text")
