"""One piece of paid work, which may take several attempts."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Protocol

from attrs import frozen

from agentdescent._abilities.callables import IsMetered
from agentdescent._abilities.lookup import declared
from agentdescent._calls.failures import CRASH
from agentdescent._contracts.usage import Usage
from agentdescent._store.journal import Journal
from agentdescent._store.records import Answer


@frozen
class Callee:
    """One of the user's functions, with how it is to be called and counted."""

    role: str
    function: Callable[..., Any]
    metered: bool = False
    is_async: bool = False
    executor: Executor | None = None

    @classmethod
    def of(cls, role: str, function: Any, executor: Executor | None = None) -> Callee:
        is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        return cls(role, function, declared(function, IsMetered) is True, is_async, executor)


class Caller(Protocol):
    """An attempt, as its job sees it."""

    trace: list[Any]

    @property
    def seconds(self) -> float: ...
    async def invoke(self, callee: Callee, *arguments: Any) -> Any: ...


class Job(ABC):
    """A subclass says what to call, and makes the record of what came back.

    The class attributes are the defaults of each job's own, since a run makes a job for each call.
    """

    artifact: str | None = None
    """The fingerprint of a rollout's artifact."""
    task: str | None = None
    """The digest of a rollout's task."""
    urgent = False
    is_control = False
    resumed = False
    """Whether it began from a stored output, so that it costs less than another job would."""

    answer: Answer | None = None
    error: BaseException | None = None

    calls = 0
    used: Usage | None = None
    guessed = (0, 0.0)
    """The tokens and cost that its calls of unknown outcome were charged."""

    failures = 0
    bad_replies = 0
    first_failed = 0.0
    lost_calls = 0
    """Its calls that went to an outage, or all of them if it was given up."""
    isolated = False
    """Whether the service answered others while this job failed, so that the job is at fault."""
    rejected = False
    """Whether it was given up for what the service said, and not for a failure to answer."""

    def __init__(self, key: str, callee: Callee) -> None:
        self.key, self.callee = key, callee
        self.parts: dict[str, Any] = {}
        """The replies to the requests that it has made so far, which are never sent again."""
        self.spent_on: dict[str, tuple[Usage | None, float]] = {}
        """The usage and seconds of each of those that this process paid for."""
        self.reused: list[str] = []
        """Those that an attempt has been given again."""
        self.waiters: list[Callable[[Job], None]] = []

    @property
    def needs_callee(self) -> bool:
        """Whether the next attempt begins by invoking `callee`."""
        return True

    @property
    def label(self) -> str:
        """What an error calls it."""
        return f"a request to the {self.callee.role}"

    @property
    def crashed(self) -> bool:
        """Whether its answer is an exception that says nothing of its kind."""
        return self.answer is not None and CRASH in self.answer.problem[1:2]

    @property
    def usage(self) -> tuple[Any, ...]:
        """As a record holds it."""
        if (used := self.used) is None:
            return (self.calls,)
        return self.calls, used.input_tokens, used.output_tokens, used.cost

    @property
    def paid(self) -> list[float]:
        """The calls, tokens and cost that this process spent on it."""
        if not self.calls:
            return []
        (tokens, cost), used = self.guessed, self.used
        if used is None:
            return [self.calls, tokens, cost]
        return [self.calls, tokens + used.tokens, cost + (used.cost or 0)]

    @abstractmethod
    async def run(self, attempt: Caller) -> Answer:
        """Make the calls. An exception fails the attempt."""

    def control(self, role: str) -> Job | None:
        """A copy of an answered job, to see whether this role still works. It is not stored."""
        return None

    def resume(self, journal: Journal) -> None:
        """Take up what an earlier try left unfinished."""
        self.parts = journal.parts.pop(self.key, self.parts)

    def save_progress(self, journal: Journal, unmeasured: str = "") -> None:  # noqa: B027
        """Store what it has so far, with the reason if it is being given up."""
