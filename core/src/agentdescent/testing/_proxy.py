"""Lets a check stand between the engine and the aggregator under test."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from attrs import evolve

from agentdescent._contracts.edits import EvidenceCard
from agentdescent._plugins.resolve import Choice, choose
from agentdescent.testing._check import Subject

Wrap = Callable[[Any, Any], Any]


class Proxy:
    """Forwards everything to an aggregator. A subclass overrides the methods that it watches."""

    def __init__(self, aggregator: Any) -> None:
        self._aggregator = aggregator

    def __getattr__(self, name: str) -> Any:
        return getattr(self._aggregator, name)

    # `isinstance` on a protocol ignores `__getattr__`, so the required methods are written out.
    def ingest(self, card: EvidenceCard) -> None:
        self._aggregator.ingest(card)

    def step(self) -> Any:
        return self._aggregator.step()


def wrapped(subject: Subject, wrap: Wrap) -> Subject:
    """The subject, with each aggregator that it builds replaced by `wrap(aggregator, ledger)`."""
    return evolve(subject, spec=_Factory(choose(subject.seat, subject.spec), wrap))


class _Factory:
    def __init__(self, choice: Any, wrap: Wrap) -> None:
        self.__wrapped__ = choice.factory if isinstance(choice, Choice) else choice
        self._options = choice.options if isinstance(choice, Choice) else {}
        self._wrap = wrap

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __call__(self, ledger: Any, *parts: Any, **policies: Any) -> Any:
        return self._wrap(self.__wrapped__(ledger, *parts, **policies, **self._options), ledger)
