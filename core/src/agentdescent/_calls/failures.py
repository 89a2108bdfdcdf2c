"""Tells a failure of the service from a failure of the artifact."""

from __future__ import annotations

from typing import Any

from agentdescent._contracts.errors import (
    AgentDescentError,
    BackendError,
    TransientError,
    Unmeasured,
    UnusableReply,
)

CRASH = "exception"
"""The cause of an exception that says nothing of its kind."""

# By name, since core imports no HTTP client: these cover openai, anthropic, httpx and requests.
_TRANSPORT = {"APIConnectionError", "ConnectionError", "Timeout", "TimeoutError", "TransportError"}
_GATEWAY_TIMEOUTS = (504, 524)


class BadReply(Exception):
    """A blank reply, or a scorer's that cannot be used. Neither is the artifact's doing."""


def classify(error: BaseException) -> BaseException:
    """The error as one of ours, which says whether to retry, go on without, score 0 or stop."""
    if isinstance(error, AgentDescentError) or not isinstance(error, Exception):
        return error
    text, status = f"{type(error).__name__}: {error}", _status(error)
    known: BaseException
    if status in (401, 402, 403, 404) or getattr(error, "code", None) == "insufficient_quota":
        known = BackendError(text)
    elif status in (400, 413, 422):
        known = Unmeasured(text)
    elif isinstance(status, int) and (status in (408, 409, 429) or status >= 500):
        known = TransientError(text, rate_limited=status == 429)
    elif any(kind.__name__ in _TRANSPORT for kind in type(error).__mro__):
        known = TransientError(text)
    else:
        known = UnusableReply(CRASH, text)
    known.__cause__ = error
    return known


def may_be_billed(error: BaseException) -> bool:
    """Whether a call that ended in this classified error may have done its work first."""
    if isinstance(error, TransientError):
        status = _status(error.__cause__)
        return not error.rate_limited and (status is None or status in _GATEWAY_TIMEOUTS)
    return not isinstance(error, BackendError | Unmeasured)


def _status(error: BaseException | None) -> Any:
    """The HTTP status, from where the usual clients' errors keep it."""
    response = getattr(error, "response", None)
    return getattr(error, "status_code", getattr(response, "status_code", None))
