"""Which models a run uses, so that it is not resumed under others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from attrs import frozen


@frozen
class Models:
    """Bound to the solver or the reflector as a `partial`'s argument.

    Runs of format 1 know those by name alone, and are not compared on their arguments.
    """

    identity: dict[str, Any]

    @classmethod
    def of(cls, lm: Any, predictors: Mapping[str, Any] | None = None) -> Models:
        own = {name: _described(p.lm) for name, p in (predictors or {}).items() if p.lm}
        return cls((_described(lm) if lm else {}) | ({"predictors": own} if own else {}))


def _described(lm: Any) -> dict[str, Any]:
    url = lm.kwargs.get("api_base") or lm.kwargs.get("base_url")
    return {"model": lm.model, "api_base": url and _without_secrets(str(url))}


def _without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
