"""Ties requests to the rollout that makes them, on whichever thread they are made."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import copy_context
from typing import Any

from agentdescent import ConfigError, Usage, paid_request


class Meter:
    """A context manager around one rollout or reflection.

    DSPy's threads and a program's own do not carry the context in which core finds the run.
    """

    def __init__(self) -> None:
        self._context = copy_context()
        self._changed = threading.Condition()
        self._in_flight = 0
        self._closed = False

    def __deepcopy__(self, memo: Any) -> Meter:
        return self  # Modules such as `BestOfN` copy their predictors.

    def __enter__(self) -> Meter:
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            # A failed batch leaves its other requests running, and they must reach the bill.
            self._closed = True
            self._changed.wait_for(lambda: not self._in_flight)

    def request(self, send: Callable[[], Any], request: Any) -> Any:
        """Like `paid_request`. It blocks, so it must not run on an event loop."""
        with self._changed:
            if self._closed:
                raise ConfigError("the program made a request after it had given its answer")
            self._in_flight += 1
        try:
            return self._context.copy().run(paid_request, send, request=request, at_most=Usage())
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()
