"""Requests to a proposer or a model, which are bought anew each time unless they are stored."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain
from typing import Any

from attrs import frozen

from agentdescent._calls.broker import Broker
from agentdescent._calls.budget import Budget
from agentdescent._calls.diagnostics import Diagnostics
from agentdescent._calls.job import Callee, Caller, Job
from agentdescent._calls.metering import Pace, paid_request
from agentdescent._calls.scheduler import Future
from agentdescent._contracts.encoding import content_digest, plain
from agentdescent._contracts.errors import ContractError, UnusableReply
from agentdescent._contracts.usage import Usage
from agentdescent._store.journal import Journal
from agentdescent._store.records import EditRecord, ReplyRecord, RequestRecord, topic_of


@frozen
class Subject:
    """What a request is about, whatever its wording: its kind, and what it shows by digest."""

    kind: str
    artifact: str = ""
    tasks: Sequence[str] = ()
    format1_wording: Callable[[], Any] | None = None
    """The wording by which format 1, which knew no subjects, stored the same request."""


class RequestJob(Job):
    def __init__(
        self, key: str, callee: Callee, arguments: tuple[Any, ...], convert: Callable[[Any], Any]
    ) -> None:
        super().__init__(key, callee)
        self._arguments, self._convert = arguments, convert

    async def run(self, attempt: Caller) -> ReplyRecord:
        try:
            value = self._convert(await attempt.invoke(self.callee, *self._arguments))
        except UnusableReply as unusable:
            problem = (self.callee.role, unusable.cause, unusable.detail)
            return ReplyRecord(self.key, None, self.usage, attempt.seconds, problem)
        return ReplyRecord(self.key, value, self.usage, attempt.seconds)


class Requests:
    """Gives each request a key under which its stored reply is found, though a prompt has changed.

    A replay knows a request by its slot: the n-th on its subject. After a restart, an earlier reply
    answers one request that has the same wording, or shows the same artifact and tasks.
    """

    def __init__(self, broker: Broker, journal: Journal) -> None:
        self.edits = defaultdict(list, {k: list(v) for k, v in journal.inherited_edits.items()})
        """The edits that have been made of each reply, as far as the search knows."""
        self.used: set[str] = set()
        self._broker, self._journal = broker, journal
        self._counts: Counter[str] = Counter()
        self._last_heard: str | None = None
        heard = (step[1] for step in journal.steps if step[0] == "heard")
        self._format1_stems = {
            key.partition("-")[0]
            for key in chain(journal.answers, heard)
            if key.count("-") == 2 and key not in journal.requests
        }
        self._earlier: defaultdict[str, deque[str]] = defaultdict(deque)
        for key, answer in journal.inherited.items():
            if isinstance(answer, ReplyRecord) and not answer.problem:
                self._earlier[key.partition("-")[0]].append(key)
                if (request := journal.requests.get(key)) and request.tasks:
                    self._earlier[request.slot.partition("-")[0]].append(key)

    def send(
        self,
        callee: Callee,
        arguments: tuple[Any, ...],
        convert: Callable[[Any], Any],
        wording: Any,
        subject: Subject,
    ) -> Future[Any]:
        """The reply as `convert` gives it. An unusable one raises `UnusableReply`."""
        stem = content_digest([callee.role, wording])
        if self._format1_stems and subject.format1_wording:
            former = content_digest([callee.role, subject.format1_wording()])
            stem = former if former in self._format1_stems else stem
        topic = topic_of(callee.role, subject.kind, subject.artifact, subject.tasks)
        self._counts.update((stem, topic))
        slot = f"{topic}-{self._counts[topic]}"
        key = self._key(stem, topic, slot, bool(subject.tasks))
        reply = self._broker.fetch([key], lambda _: RequestJob(key, callee, arguments, convert))
        self.used.add(key)
        if self._journal.slots.get(slot) != key:
            shown = (subject.kind, subject.artifact, subject.tasks)
            self._journal.save("request", RequestRecord(key, slot, callee.role, *shown))
        return reply.then(self._value)

    def note_edit(self, ops: dict[str, Any], key: str | None = None) -> None:
        """Store an edit with a reply: by default the one heard last, which led to this code."""
        if (key := key or self._last_heard) and (ops := plain(ops)) not in self.edits[key]:
            self.edits[key].append(ops)
            if ops not in self._journal.edits[key]:
                self._journal.save("edit", EditRecord(key, ops))

    def _key(self, stem: str, topic: str, slot: str, shows_tasks: bool) -> str:
        # Outside a replay, the n-th plain question may be another question than it was before.
        stored = self._journal.slots.get(slot)
        if stored and stored not in self.used and (self._broker.replaying or shows_tasks):
            return stored
        for earlier in (self._earlier.get(stem), self._earlier.get(topic)):
            while earlier:
                if (key := earlier.popleft()) not in self.used:
                    return key
        while (key := f"{stem}-{self._journal.restarts}-{self._counts[stem]}") in self.used:
            self._counts[stem] += 1
        return key

    def _value(self, replies: list[Any]) -> Any:
        (reply,) = replies
        if reply.problem:
            raise UnusableReply(*reply.problem[1:])
        self._last_heard = reply.key
        return reply.value


class PolicyMeter:
    """Sends through the broker what a policy asks of a model on the driver's thread."""

    def __init__(self, requests: Requests, budget: Budget, diagnostics: Diagnostics) -> None:
        self._requests, self._budget, self._diagnostics = requests, budget, diagnostics

    def request(self, send: Callable[[], Any], key: str, at_most: Usage, pace: Pace | None) -> Any:
        def ask() -> Any:
            return paid_request(send, request=key, at_most=at_most, pace=pace)

        callee = Callee("policy", ask, metered=True)
        return self._requests.send(callee, (), plain, key, Subject("ask")).result()

    async def request_async(
        self, send: Callable[[], Awaitable[Any]], key: str, at_most: Usage, pace: Pace | None
    ) -> Any:
        raise ContractError("a policy runs on no event loop; it must use paid_request")

    def report(self, usage: Usage) -> None:
        self._budget.settle("policy", None, usage)

    def trace(self, steps: tuple[Any, ...]) -> None:
        raise ContractError("report_trace() belongs inside a solver or a scorer, not a policy")

    def warn(self, text: str) -> None:
        self._diagnostics.warn_now(text)

    def time_left(self) -> float | None:
        return None

    def wait_for(self, awaitable: Any) -> Any:
        raise ContractError("a policy cannot await a model that meters itself")
