"""One rollout as the gateway sees it: its token, its texts, and what went wrong upstream."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from contextvars import copy_context
from typing import Any

from agentdescent import BackendError, Task, TransientError
from agentdescent_gateway._swap import Texts
from agentdescent_gateway._trace import Trace

_STALLED, _LEAST_STALL = 4, 0.05
"""A wait is an outage if it is this many times any that ended well, and at least this long."""


class Session:
    """Made in the rollout's thread, then used on the server's loop, and read again at the end."""

    def __init__(self, seed: Mapping[str, str], candidate: Mapping[str, str], task: Task) -> None:
        self.token = f"sk-agentdescent-{secrets.token_hex(16)}"
        self.task, self.trace = task, Trace()
        self.texts = Texts(seed, candidate, str(task.prompt))
        self.requests = 0
        self.handlers: dict[asyncio.Task[Any], Callable[[], None]] = {}
        """The requests under way, each with what to call if the rollout ends first."""
        self.ended = False
        self.most_tokens = 0
        """The size of the longest exchange so far, which a later request may refer to."""
        self.fatal: BaseException | None = None
        """What stops the rollout whatever the agent makes of it, such as a spent budget."""
        self.unknown_route: str | None = None
        self.outages: dict[bytes, TransientError] = {}
        """By request. One is struck out if the agent sends that request again and is answered."""
        self.context = copy_context()
        """In a copy of this, the run's meter knows the rollout."""
        self._slowest = self._last_answer = 0.0

    def heard(self, waited: float) -> None:
        """The agent has been sent some of a reply, after this many seconds."""
        self._slowest, self._last_answer = max(self._slowest, waited), time.monotonic()

    def gave_up(self, request: bytes, since: float) -> None:
        """The agent has stopped waiting, or been stopped. A long silence is not its own doing."""
        silence = time.monotonic() - max(since, self._last_answer)
        if silence > max(_STALLED * self._slowest, _LEAST_STALL):
            cause = f"the agent gave up after the model had been silent for {silence:.1f} s"
            self.outages.setdefault(request, TransientError(cause))

    def fault(self, agent_failed: bool) -> BaseException | None:
        """The error that stands in place of the agent's outcome, which must not become a score."""
        if self.fatal:
            return self.fatal
        if self.unknown_route and agent_failed:
            return BackendError(self.unknown_route)
        return next(reversed(self.outages.values()), None)
