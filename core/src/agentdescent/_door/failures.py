"""Tells a failure of the service from a failure of the artifact."""

from __future__ import annotations

import random

from agentdescent._contracts.errors import (
    AgentDescentError,
    BackendError,
    TransientError,
    UnusableReply,
)

CRASH = "exception"
"""The cause of an exception that says nothing of its kind."""

# By name, since core imports no HTTP client: these cover openai, anthropic, httpx and requests.
_TRANSPORT = {"APIConnectionError", "ConnectionError", "Timeout", "TimeoutError", "TransportError"}
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 60.0
_jitter = random.Random()


def classify(error: BaseException) -> BaseException:
    """The error as a `TransientError`, an `UnusableReply`, or one that ends the run."""
    if isinstance(error, AgentDescentError) or not isinstance(error, Exception):
        return error
    text = f"{type(error).__name__}: {error}"
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", getattr(response, "status_code", None))
    known: BaseException
    if status in (401, 402, 403, 404) or getattr(error, "code", None) == "insufficient_quota":
        known = BackendError(text)
    elif isinstance(status, int) and (status in (408, 409, 429) or status >= 500):
        known = TransientError(text, rate_limited=status == 429)
    elif any(kind.__name__ in _TRANSPORT for kind in type(error).__mro__):
        known = TransientError(text)
    else:
        known = UnusableReply(CRASH, text)
    known.__cause__ = error
    return known


def backoff(error: TransientError, failures: int) -> float:
    """Seconds to wait: what the server asked for, or doubling with jitter."""
    if error.retry_after is not None:
        return max(0.0, error.retry_after) * _jitter.uniform(1, 1.1)
    longest = min(_LONGEST_WAIT, _FIRST_WAIT * 2.0 ** min(failures - 1, 20))
    return longest * _jitter.uniform(0.5, 1)
