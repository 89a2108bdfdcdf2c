"""Checks a client's options before any request."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

from agentdescent import ConfigError
from agentdescent_models._replies import Json

_OWN_FIELDS = {
    *("model", "messages", "system", "stream", "n"),
    *("max_tokens", "max_completion_tokens", "temperature"),
}


def check_prices(reading: float | None, cached: float | None, writing: float | None) -> None:
    if (reading is None) != (writing is None):
        raise ConfigError("give both input_price and output_price, or neither")
    check_numbers(input_price=reading, cached_input_price=cached, output_price=writing)
    # A request reserves its cost at the full price, which must therefore be the higher one.
    if cached is not None and (reading is None or cached > reading):
        raise ConfigError("cached_input_price needs an input_price that is at least as high")


def check_numbers(*, positive: bool = False, **numbers: float | None) -> None:
    for name, value in numbers.items():
        if value is not None and not (0 <= value < math.inf and (value or not positive)):
            wanted = "above 0" if positive else "of 0 or more"
            raise ConfigError(f"{name} must be a number {wanted}, not {value!r}")


def checked_extras(extra_body: Mapping[str, Any] | None) -> Json:
    try:
        extras: Json = json.loads(json.dumps({**(extra_body or {})}, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ConfigError(f"extra_body must be a table of JSON values: {error}") from error
    if own := sorted(extras.keys() & _OWN_FIELDS):
        raise ConfigError(f"extra_body cannot set {own[0]!r}, which the client must control")
    return extras
