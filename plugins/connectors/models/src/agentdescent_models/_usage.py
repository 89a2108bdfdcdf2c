"""Reads a reply's `usage` field, in any of the protocols."""

from __future__ import annotations

from typing import Any, NamedTuple

_CACHE_COUNTS = ("cache_creation_input_tokens", "cache_read_input_tokens")
_CACHE_READS = ("cache_read_input_tokens", "prompt_cache_hit_tokens", "cached_tokens")


class Tokens(NamedTuple):
    asked: int
    answered: int
    cached: int
    """Those of `asked` that were read from the service's cache."""


def tokens_in(usage: Any) -> Tokens:
    if not isinstance(usage, dict):
        return Tokens(0, 0, 0)
    asked = usage.get("prompt_tokens") or sum(
        usage.get(name) or 0 for name in ("input_tokens", *_CACHE_COUNTS)
    )
    answered = usage.get("completion_tokens") or usage.get("output_tokens") or 0
    # Some servers count reasoning in the total alone.
    answered = max(answered, (usage.get("total_tokens") or 0) - asked)
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    reads = [details.get("cached_tokens"), *map(usage.get, _CACHE_READS)]
    return Tokens(asked, answered, next(filter(None, reads), 0))
