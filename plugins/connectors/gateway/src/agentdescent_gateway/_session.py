"""One rollout as the gateway sees it: its token, its texts, and what went wrong upstream."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from contextvars import copy_context
from typing import Any

from agentdescent import AgentDescentError, BackendError, Task, TransientError, UnusableReply
from agentdescent_gateway._swap import Texts
from agentdescent_gateway._trace import Trace

_STALLED, _LEAST_STALL = 4, 0.05
"""A wait is an outage if it is this many times any that ended well, and at least this long."""
_HELD_UP = 0.1
"""A command that times out after losing this share of its time to others is run again."""


class Session:
    """Made in the rollout's thread, then used on the server's loop, and read again at the end."""

    def __init__(self, seed: Mapping[str, str], candidate: Mapping[str, str], task: Task) -> None:
        self.token = f"sk-agentdescent-{secrets.token_hex(16)}"
        self.task, self.trace = task, Trace()
        self.texts = Texts(seed, candidate, task)
        self.requests = 0
        self.stale_before = 0
        """How many finished rollouts' tokens had been refused when it began."""
        self.handlers: dict[asyncio.Task[Any], Callable[[], None]] = {}
        """The requests under way, each with what to call if the rollout ends first."""
        self.ended = False
        self.most_tokens = 0
        """The size of the longest exchange so far, which a later request may refer to."""
        self.fatal: BaseException | None = None
        """What stops the rollout whatever the agent makes of it, such as a spent budget."""
        self.unknown_route: str | None = None
        self.refusal: UnusableReply | None = None
        """Set while the service's last word is a refusal, which is then why the agent fails."""
        self.held_up = 0.0
        """Seconds that its requests waited for the budget, a rate limit or a retry."""
        self.failed_at: dict[bytes, float] = {}
        self.outages: dict[bytes, AgentDescentError] = {}
        """By request. One is struck out if the agent sends that request again and is answered."""
        self.context = copy_context()
        """In a copy of this, the run's meter knows the rollout."""
        self._began = time.monotonic()
        self._slowest = self._last_answer = 0.0

    def heard(self, waited: float) -> None:
        """The agent has been sent some of a reply, after this many seconds."""
        self._slowest, self._last_answer = max(self._slowest, waited), time.monotonic()

    def long_silence(self, since: float) -> float | None:
        """For when the agent stops waiting: the seconds of silence, unless that is usual."""
        silence = time.monotonic() - max(since, self._last_answer)
        return silence if silence > max(_STALLED * self._slowest, _LEAST_STALL) else None

    def fault(self, failure: BaseException | None) -> BaseException | None:
        """The error that stands in place of the agent's outcome, which must not become a score."""
        if self.fatal:
            return self.fatal
        if self.unknown_route and failure:
            return BackendError(self.unknown_route)
        if self.outages:
            return next(reversed(self.outages.values()))
        is_the_runs = isinstance(failure, AgentDescentError) and not isinstance(
            failure, UnusableReply
        )
        if self.refusal and isinstance(failure, Exception) and not is_the_runs:
            return self.refusal
        timed_out = isinstance(failure, UnusableReply) and failure.cause == "timeout"
        if timed_out and self.held_up > _HELD_UP * (time.monotonic() - self._began):
            return TransientError(f"the agent timed out, but was held up for {self.held_up:.1f} s")
        return None
