"""An intent router on MiniLM, whose artifact is its examples. It needs no key and no server."""

from collections.abc import Callable

from agentdescent import hookimpl
from agentdescent_router._router import Router

__all__ = ["Router"]


@hookimpl
def agentdescent_model() -> dict[str, Callable[..., object]]:
    return {"router": Router}
