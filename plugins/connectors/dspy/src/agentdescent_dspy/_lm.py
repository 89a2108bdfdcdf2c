"""Sends a DSPy language model's requests through the run's budget."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from agentdescent import (
    BackendError,
    TransientError,
    UnusableReply,
    Usage,
    paid_request,
    report_usage,
)


def counted(lm: Any) -> Any:
    """A copy for one thread. Retries and caching are the engine's, so that each call is seen."""
    copy = lm.copy(num_retries=0, cache=False)
    base: Any = type(lm)
    copy.__class__ = _counted_class(base)  # so that an adapter finds the same abilities
    return copy


def as_reflector(lm: Any) -> Callable[[str], str] | None:
    """A DSPy model, its name, or any `prompt -> text` callable, as the latter."""
    if lm is None or (callable(lm) and not hasattr(lm, "dump_state")):
        return lm  # type: ignore[no-any-return]
    import dspy  # slow, and an adapter's user may have no need of it

    model = dspy.LM(lm) if isinstance(lm, str) else lm

    def reflect(prompt: str) -> str:
        reply = counted(model)(prompt)[0]
        return str(reply.get("text") or "") if isinstance(reply, dict) else reply or ""

    return reflect


@cache
def _counted_class(base: Any) -> type:
    def call(self: Any, prompt: Any = None, **options: Any) -> Any:
        send = partial(_attempt, self, partial(base.__call__, self, prompt, **options))
        return paid_request(send, request=repr((self.model, prompt)), at_most=Usage())

    return type(base.__name__, (base,), {"__call__": call})


def _attempt(lm: Any, send: Callable[[], Any]) -> Any:
    import dspy

    try:
        reply = send()
    except dspy.ContextWindowExceededError as error:
        raise UnusableReply("context-overflow", str(error)) from error
    except dspy.LMError as error:
        if dspy.is_retryable_lm_error(error):
            limited = isinstance(error, dspy.LMRateLimitError)
            raise TransientError(str(error), error.retry_after, limited) from error
        raise BackendError(str(error)) from error
    if lm.history:
        entry, response = lm.history[-1], lm.history[-1]["response"]
        tokens = response.usage.input_tokens or 0, response.usage.output_tokens or 0
        report_usage(*tokens, cost=entry["cost"])
        if response.finish_reason == "length":
            raise UnusableReply("cut-off", "the reply ended at the token limit")
    return reply
