"""Sorts a server's refusals: try again, give up on this request, or stop the run."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from agentdescent import AgentDescentError, BackendError, TransientError, Unmeasured, UnusableReply
from agentdescent_models._endpoint import Endpoint

_LONGEST_WAIT = 900.0
_LONGEST_MESSAGE = 400
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_(error|not_active)|credit balance|(spend|usage)_limit_exceeded",
    re.I,
)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input|string) (is )?too long"
    r"|request[ _]too[ _]large|maximum model length|exceeds the maximum number of tokens",
    re.I,
)
_FILTERED = re.compile(r"content[ _](filter|policy)|invalid_prompt", re.I)


class RequestRejected(BackendError, Unmeasured):
    """The server will not take this request. A run goes on without it, unless all are refused."""


def fault_of(
    status: int, headers: Mapping[str, str], body: Any, model: str, endpoint: Endpoint
) -> AgentDescentError:
    said = f"{endpoint.url} answered {status} for {model!r}: {excerpt(body, endpoint)}"
    whole = json.dumps(body)
    if status < 400:
        moved = endpoint.without_key(headers.get("location", "another address"))
        return BackendError(f"{endpoint.url} redirects to {moved}. Check base_url")
    if status == 402 or _NO_CREDIT.search(whole):
        return BackendError(f"{said}. The account is out of credit, or at its spending limit")
    if status in (401, 403):
        advice = "Check the key in" if endpoint.key else "No key was sent; set"
        return BackendError(f"{said}. {advice} {endpoint.key_variable}")
    if status == 404:
        return BackendError(f"{said}. Check the model's name, and base_url, which may need /v1")
    # OpenAI answers 429 to a request that alone is over the account's tokens a minute.
    if status == 413 or (status in (400, 422, 429, 500) and _TOO_LONG.search(whole)):
        return UnusableReply("context-overflow", said)
    if status in (400, 422) and _FILTERED.search(whole):
        return UnusableReply("refusal", said)
    usually = status in (408, 409, 429) or status >= 500
    if not {"true": True, "false": False}.get(headers.get("x-should-retry", ""), usually):
        return RequestRejected(said) if status in (400, 422) else BackendError(said)
    wait = _retry_after(headers)
    if wait and wait > _LONGEST_WAIT:
        return BackendError(
            f"{said}. It asks for a wait of {wait / 60:.0f} minutes; run again then"
        )
    return TransientError(said, wait, rate_limited=status in (429, 529))


def excerpt(body: Any, endpoint: Endpoint) -> str:
    """The gist of a body on one line, fit to be shown and stored."""
    error = body.get("error", body) if isinstance(body, dict) else body
    if isinstance(error, dict) and error.get("message"):
        kind = error.get("code") or error.get("type")
        error = f"{error['message']} ({kind})" if kind else error["message"]
    return " ".join(endpoint.without_key(str(error)).split())[:_LONGEST_MESSAGE].rstrip(".")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that was asked for. A 0 is often rounded down, so it is left to the backoff."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if 0 < (seconds := float(headers.get(name, "")) * unit) < math.inf:
                return seconds
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(headers.get("retry-after", ""))
        if date and (seconds := mktime_tz(date) - time.time()) > 0:
            return seconds
    return None
