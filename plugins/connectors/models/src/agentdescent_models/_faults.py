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
from agentdescent_models._endings import error_in, holds_reply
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
_FILTERED = re.compile(
    r"content[ _](filter|policy|management policy|exists risk|violates)|invalid_prompt"
    r"|ResponsibleAIPolicyViolation|prohibited_content|data_inspection_failed",
    re.I,
)
_MODERATED = re.compile(r"\bmoderation\b|flagged_input|(input|prompt) was flagged|guardrail", re.I)
_OUT_OF_TOKENS = "max_tokens or model output limit was reached"
_DELAY = re.compile(r"retry_?delay\W+(?:seconds\W+)?(\d+(?:\.\d+)?)", re.I)
_DELAY_IN_WORDS = re.compile(r"retry in (\d+(?:\.\d+)?)s\b", re.I)


class RequestRejected(BackendError, Unmeasured):
    """The server will not take this request. A run goes on without it, unless all are refused."""


def fault_of(
    status: int, headers: Mapping[str, str], body: Any, model: str, endpoint: Endpoint
) -> AgentDescentError:
    # Half a reply may come with an error, and its words say nothing of the cause.
    how, whole = f"answered {status}", json.dumps(body)
    if holds_reply(body):
        how, whole = "failed during a reply", json.dumps(error_in(body))
    said = f"{endpoint.url} {how} for {model!r}: {excerpt(body, endpoint)}"
    if status < 400:
        moved = endpoint.without_key(headers.get("location", "another address"))
        return BackendError(f"{endpoint.url} redirects to {moved}. Check base_url")
    if is_refusal(status, whole):
        return UnusableReply("refusal", said)
    if status == 402 or _NO_CREDIT.search(whole):
        return BackendError(f"{said}. The account is out of credit, or at its spending limit")
    if status in (401, 403):
        return BackendError(f"{said}. {_about_the_key(endpoint)}")
    if status == 404:
        return BackendError(f"{said}. Check the model's name, and base_url, which may need /v1")
    # OpenAI answers 429 to a request that alone is over the account's tokens a minute.
    if status == 413 or (status in (400, 422, 429, 500) and _TOO_LONG.search(whole)):
        return UnusableReply("context-overflow", said)
    if status == 400 and _OUT_OF_TOKENS in whole:
        return UnusableReply("cut-off", said)
    usually = status in (408, 409, 429) or status >= 500
    if not {"true": True, "false": False}.get(headers.get("x-should-retry", ""), usually):
        return RequestRejected(said) if status in (400, 422) else BackendError(said)
    wait = retry_after(headers, whole)
    if wait and wait > _LONGEST_WAIT:
        return BackendError(
            f"{said}. It asks for a wait of {wait / 60:.0f} minutes; run again then"
        )
    return TransientError(said, wait, rate_limited=status in (429, 529))


def is_refusal(status: int, error: str) -> bool:
    """Whether an error is a filter's refusal of one request, and says nothing of the others."""
    if status == 403 and _MODERATED.search(error):
        return True
    return status in (400, 403, 422, 451) and bool(_FILTERED.search(error))


def _about_the_key(endpoint: Endpoint) -> str:
    if header := endpoint.headers.key_header:
        return f"Check {header!r} in extra_headers"
    if endpoint.key:
        return f"Check the key in {endpoint.key_variable}"
    return f"No key was sent; set {endpoint.key_variable}, and name it in api_key_env"


def excerpt(body: Any, endpoint: Endpoint) -> str:
    """The gist of a body on one line, fit to be shown and stored."""
    error = error_in(body) or body
    if isinstance(error, dict) and error.get("message"):
        kind = error.get("code") or error.get("type")
        error = f"{error['message']} ({kind})" if kind else error["message"]
    return " ".join(endpoint.without_key(str(error)).split())[:_LONGEST_MESSAGE].rstrip(".")


def retry_after(headers: Mapping[str, str], error: str) -> float | None:
    """The wait that was asked for. A 0 is often rounded down, so it is left to the backoff."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if 0 < (seconds := float(headers.get(name, "")) * unit) < math.inf:
                return seconds
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(headers.get("retry-after", ""))
        if date and (seconds := mktime_tz(date) - time.time()) > 0:
            return seconds
    # Gemini says it in the body, which a proxy may pass on as text inside its own error.
    stated = _DELAY.search(error) or _DELAY_IN_WORDS.search(error)
    return (stated and float(stated[1])) or None
