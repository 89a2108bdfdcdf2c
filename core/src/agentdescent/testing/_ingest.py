"""What holds for the cards that an aggregator is handed."""

from __future__ import annotations

import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import FrameType
from typing import Any

from agentdescent._contracts.edits import EvidenceCard
from agentdescent.testing._aggregator import run_with
from agentdescent.testing._builders import make_card
from agentdescent.testing._check import Subject, only_if, require
from agentdescent.testing._proxy import Proxy, wrapped
from agentdescent.testing._world import make_tasks

Ingest = Callable[[EvidenceCard], None]

_THREADS, _CARDS, _ORDERS = 4, 12, 12


def leaves_its_input_unchanged(subject: Subject) -> None:
    """An aggregator changes no card that it is handed."""
    cards = _idle_cards()
    _considered(subject, partial(_in_turn, cards))
    for after, before in zip(cards, _idle_cards(), strict=True):
        require(after == before, f"{before} became {after}")


def ingest_is_safe_under_threads(subject: Subject) -> None:
    """Cards that come from several threads at once are all considered."""
    calm = _considered(subject, partial(_in_turn, _idle_cards()))
    # A lost card shows only if the reports count the cards that were fed.
    only_if(calm != _considered(subject, partial(_in_turn, [])))
    raced = _considered(subject, partial(_at_once, _idle_cards()))
    # Threads also change the cards' order, and a count that depends on it cannot show a loss.
    only_if(raced == calm or all(count == calm for count in _in_other_orders(subject)))
    require(raced == calm, f"its reports count {calm} cards in turn, and {raced} from threads")


def _considered(subject: Subject, feed: Callable[[Ingest], None]) -> int:
    result = run_with(wrapped(subject, lambda aggregator, _: _Fed(aggregator, feed)), rounds=2)
    return sum(decision.considered for decision in result.decisions)


def _in_other_orders(subject: Subject) -> Iterator[int]:
    for seed in range(_ORDERS):
        cards = random.Random(seed).sample(_idle_cards(), _CARDS)
        yield _considered(subject, partial(_in_turn, cards))


def _idle_cards() -> list[EvidenceCard]:
    """Cards that change no score, so that their order seldom matters."""
    refs = make_tasks(1, "train")
    return [make_card({f"idle-{i}": f"idle {i}"}, trajectory_refs=refs[:]) for i in range(_CARDS)]


def _in_turn(cards: Sequence[EvidenceCard], ingest: Ingest) -> None:
    for card in cards:
        ingest(card)


def _at_once(cards: Sequence[EvidenceCard], ingest: Ingest) -> None:
    # Threads rarely switch inside so short a method, so the tracer sleeps at every bytecode.
    def give_way(frame: FrameType, event: str, argument: Any) -> Any:
        frame.f_trace_opcodes = True
        time.sleep(1e-6)
        return give_way

    with ThreadPoolExecutor(_THREADS, initializer=sys.settrace, initargs=(give_way,)) as threads:
        list(threads.map(ingest, cards))


class _Fed(Proxy):
    """An aggregator that is fed the check's cards just before its first step."""

    def __init__(self, aggregator: Any, feed: Callable[[Ingest], None]) -> None:
        super().__init__(aggregator)
        self._feeds = [feed]

    def step(self) -> Any:
        if self._feeds:
            self._feeds.pop()(self._aggregator.ingest)
        return self._aggregator.step()


CHECKS = (leaves_its_input_unchanged, ingest_is_safe_under_threads)
