"""Tells a server's refusal of a parameter from an error that only mentions it."""

from __future__ import annotations

import json
import re
from typing import Any

from agentdescent_models._endings import error_in

_REFUSALS = (
    r"(unsupported|unknown|unrecogni[sz]ed|unexpected|extra)( request| keyword)? "
    r"(parameter|argument|field|name|key|property)s?( supplied)?\W+NAME",
    r"(not|n't) (support|accept|allow)( the)?( parameters?)?\W+NAME",
    r"NAME\W+((parameter|field) )?(is )?(unsupported|deprecated"
    r"|(not|no longer) (supported|permitted|allowed|accepted|recogni[sz]ed))",
    r"(instead of|rather than|use\W+\w+\W+not)\W+NAME",
    r"extra_forbidden.{0,30}NAME|NAME.{0,20}extra inputs are not permitted",  # pydantic's
)
_OWN_REFUSALS = {
    "max_tokens": (r"(use|requires?)\W+max_completion_tokens",),
    "max_completion_tokens": (r"use\W+max_tokens\W+instead",),
    # A cap of the wrong size is the user's to mend, but a model may have one temperature alone.
    "temperature": (
        r"(unsupported value|invalid)\W+NAME\W+only|NAME\W+does not support",
        r"NAME\W+((may|can) only be|must be (set to )?1(\.0)?(?!\.?\d| or| to| and))",
    ),
}


def refuses(parameter: str, body: Any) -> bool:
    """Whether an error says that the model does not take this parameter."""
    error, is_fixed = error_in(body) or body, parameter == "temperature"
    codes = ("unsupported_parameter", "unknown_parameter", *["unsupported_value"] * is_fixed)
    if isinstance(error, dict) and error.get("param") and error.get("code") in codes:
        return bool(error["param"] == parameter)
    patterns = "|".join((*_REFUSALS, *_OWN_REFUSALS.get(parameter, ())))
    return bool(re.search(patterns.replace("NAME", rf"\b{parameter}\b"), json.dumps(error), re.I))
