"""The service behind a model, for whatever sends it requests."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from agentdescent import AgentDescentError, Usage
from agentdescent_models._endings import error_in, holds_reply, problem_of
from agentdescent_models._endpoint import Endpoint
from agentdescent_models._faults import fault_of, is_refusal, retry_after
from agentdescent_models._pacing import Pacer
from agentdescent_models._parameters import refuses
from agentdescent_models._usage import tokens_in

_BYTES_IN_A_TOKEN = 4
_IMAGE_TYPES = ("image", "image_url", "input_image")
_MOST_IN_AN_IMAGE, _USUAL_IN_AN_IMAGE = 50_000, 1_500
"""Tokens. The dearest known is a small model that counts a large image as about 48,000."""


@frozen
class Service:
    """A model's address, key, prices and rate limits. Each client has one, as `service`."""

    model: str
    endpoint: Endpoint
    pacer: Pacer
    input_price: float | None
    output_price: float | None
    cached_input_price: float | None = None

    def usage(self, input_tokens: int, output_tokens: int, cached: int = 0) -> Usage:
        """These tokens with their cost, if there are prices. `cached` are among the input's."""
        cost = None
        if self.input_price is not None and self.output_price is not None:
            cached = 0 if self.cached_input_price is None else min(cached, input_tokens)
            reading = (input_tokens - cached) * self.input_price
            reading += cached * (self.cached_input_price or 0)
            cost = (reading + output_tokens * self.output_price) / 1e6
        return Usage(0, input_tokens, output_tokens, cost)

    def reported(self, usage: Any) -> Usage | None:
        """What a reply's `usage` field says, in any of the protocols, unless it says nothing."""
        tokens = tokens_in(usage)
        return self.usage(*tokens) if tokens.asked or tokens.answered else None

    def fault(self, status: int, headers: Mapping[str, str], body: Any) -> AgentDescentError:
        """The error that a status of 300 or more stands for. Its message holds no key."""
        return fault_of(status, headers, body, self.model, self.endpoint)

    @staticmethod
    def status(status: int, body: Any) -> int:
        """A response's real status: a 200 may hold an error, or end for an unknown reason."""
        if status >= 300 or not (error := error_in(body)):
            return status
        code = str(error.get("code") if isinstance(error, dict) else "")
        return int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502

    @staticmethod
    def may_be_billed(status: int, body: Any = None) -> bool:
        """A model may have done its work before it failed, or behind a proxy that timed out."""
        return status in (504, 524) or holds_reply(body)

    @staticmethod
    def problem(status: int, body: Any) -> str | None:
        """`"refusal"` for a filter's error, or the cause that a 200's finish reason gives."""
        if status < 300:
            return problem_of(body)
        return "refusal" if is_refusal(status, json.dumps(error_in(body) or body)) else None

    @staticmethod
    def retry_after(headers: Mapping[str, str], body: Any) -> float | None:
        """The seconds that an error asks a client to wait, in its headers or its body."""
        return retry_after(headers, json.dumps(body))

    @staticmethod
    def refuses(parameter: str, body: Any) -> bool:
        """Whether an error says that the model takes no such parameter."""
        return refuses(parameter, body)

    @staticmethod
    def input_tokens(request: Any) -> tuple[int, int]:
        """The likely and the greatest number of tokens in a request's JSON data or bytes."""
        size, images = _measure(request)
        likely = size // _BYTES_IN_A_TOKEN + images * _USUAL_IN_AN_IMAGE
        return likely, size + images * _MOST_IN_AN_IMAGE  # no token is shorter than a byte


def _measure(data: Any) -> tuple[int, int]:
    """Its bytes and its images. An image's bytes say nothing of its tokens."""
    if isinstance(data, str | bytes):
        return len(data.encode(errors="replace") if isinstance(data, str) else data), 0
    if not isinstance(data, dict | list):
        return len(json.dumps(data)), 0
    if isinstance(data, dict) and data.get("type") in _IMAGE_TYPES:
        return 0, 1
    parts = [*map(_measure, [*data, *data.values()] if isinstance(data, dict) else data)]
    return sum(size + 2 for size, _ in parts), sum(images for _, images in parts)
