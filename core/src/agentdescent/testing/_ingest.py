"""What holds for the cards that an aggregator is handed."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import FrameType
from typing import Any

from attrs import evolve

from agentdescent._contracts.edits import EvidenceCard
from agentdescent._plugins.resolve import Choice, choose
from agentdescent.testing._aggregator import run_with
from agentdescent.testing._builders import make_card
from agentdescent.testing._check import Subject, only_if, require
from agentdescent.testing._world import make_tasks

Ingest = Callable[[EvidenceCard], None]

_THREADS, _CARDS = 4, 12


def leaves_its_input_unchanged(subject: Subject) -> None:
    """An aggregator changes no card that it is handed."""
    cards = _idle_cards()
    _considered(subject, partial(_in_turn, cards))
    for after, before in zip(cards, _idle_cards(), strict=True):
        require(after == before, f"{before} became {after}")


def ingest_is_safe_under_threads(subject: Subject) -> None:
    """Cards that come from several threads at once are all considered."""
    calm = _considered(subject, partial(_in_turn, _idle_cards()))
    only_if(calm != _considered(subject, partial(_in_turn, [])))  # else no loss would show
    raced = _considered(subject, partial(_at_once, _idle_cards()))
    require(raced == calm, f"its reports count {calm} cards in turn, and {raced} from threads")


def _considered(subject: Subject, feed: Callable[[Ingest], None]) -> int:
    result = run_with(evolve(subject, spec=_Feeding(subject, feed)), rounds=2)
    return sum(decision.considered for decision in result.decisions)


def _idle_cards() -> list[EvidenceCard]:
    """Cards that change no score, so that their order cannot matter."""
    refs = make_tasks(1, "train")
    return [make_card({f"idle-{i}": f"idle {i}"}, trajectory_refs=refs[:]) for i in range(_CARDS)]


def _in_turn(cards: Sequence[EvidenceCard], ingest: Ingest) -> None:
    for card in cards:
        ingest(card)


def _at_once(cards: Sequence[EvidenceCard], ingest: Ingest) -> None:
    # Left alone, threads rarely meet inside so short a method. These give way at each bytecode.
    def give_way(frame: FrameType, event: str, argument: Any) -> Any:
        frame.f_trace_opcodes = True
        time.sleep(1e-6)
        return give_way

    with ThreadPoolExecutor(_THREADS, initializer=sys.settrace, initargs=(give_way,)) as threads:
        list(threads.map(ingest, cards))


class _Feeding:
    """The subject's factory. What it builds is fed just before its first step."""

    def __init__(self, subject: Subject, feed: Callable[[Ingest], None]) -> None:
        choice = choose(subject.seat, subject.spec)
        self.__wrapped__ = choice.factory if isinstance(choice, Choice) else choice
        self._options = choice.options if isinstance(choice, Choice) else {}
        self._feed = feed

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __call__(self, *parts: Any, **policies: Any) -> _Fed:
        return _Fed(self.__wrapped__(*parts, **policies, **self._options), self._feed)


class _Fed:
    def __init__(self, aggregator: Any, feed: Callable[[Ingest], None]) -> None:
        self._aggregator = aggregator
        self._feeds = [feed]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._aggregator, name)

    def ingest(self, card: EvidenceCard) -> None:
        self._aggregator.ingest(card)

    def step(self) -> Any:
        if self._feeds:
            self._feeds.pop()(self._aggregator.ingest)
        return self._aggregator.step()


CHECKS = (leaves_its_input_unchanged, ingest_is_safe_under_threads)
