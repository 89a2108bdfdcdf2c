"""The inputs that each seat is tried on. They are seeded, so each call gives equal new ones."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any

from agentdescent._contracts.decisions import MergeReport
from agentdescent._contracts.edits import EvidenceCard
from agentdescent.stats import BetaPosterior
from agentdescent.testing._builders import (
    ARTIFACT_ID,
    make_artifact,
    make_card,
    make_context,
    make_selection_context,
)
from agentdescent.testing._world import SEED_STATE, TOPICS, make_tasks

Arguments = tuple[Any, ...]

_CASES = 40


def cases(seat: str) -> list[Arguments]:
    return list(_SEATS[seat][1](random.Random(0)))


def method_of(seat: str) -> str:
    return _SEATS[seat][0]


def ask(policy: Any, seat: str, arguments: Arguments) -> Any:
    """Put one case to a policy. A sampler then hears a score, as it would in a run."""
    answer = getattr(policy, method_of(seat))(*arguments)
    if seat == "sampler":
        policy.record(answer, float(arguments[1] % 3 == 0))
    return answer


def _cards(rng: random.Random, n: int) -> list[EvidenceCard]:
    """Edits to so few keys that some agree, some contradict and some delete."""
    return [
        make_card(
            {
                topic: rng.choice([f"know {topic}", f"know {topic}", f"forget {topic}", None])
                for topic in rng.sample(TOPICS, rng.randint(1, 2))
            },
            before_after_delta=rng.choice([-1.0, 0.0, 1.0]),
            advantage=rng.choice([None, rng.uniform(-2, 2)]),
            trajectory_refs=rng.sample(make_tasks(), 1),
        )
        for _ in range(n)
    ]


def _merges(rng: random.Random) -> Iterator[Arguments]:
    for _ in range(_CASES):
        base = [rng.choice([0.0, 0.5, 1.0]) for _ in range(rng.choice([1, 8, 40]))]
        moved, towards = rng.choice([0, 0.1, 0.6]), rng.choice([0.0, 1.0, 1.0])
        context = make_context(
            base,
            [towards if rng.random() < moved else score for score in base],
            artifact=make_artifact(SEED_STATE, version=rng.randint(1, 100)),
            cards=_cards(rng, rng.randint(0, 3)),
            prior=BetaPosterior(rng.randint(0, 4), rng.randint(0, 4)),
            stable_distance=rng.choice([0, 0.5]),
        )
        yield (context,)


def _batches(rng: random.Random) -> Iterator[Arguments]:
    for i in range(_CASES):
        yield make_artifact(SEED_STATE), _cards(rng, 1 + i % 5)


def _diffs(rng: random.Random) -> Iterator[Arguments]:
    for artifact, cards in _batches(rng):
        yield artifact, [card.diff for card in cards]


def _archives(rng: random.Random) -> Iterator[Arguments]:
    for i in range(_CASES):
        rows = [[rng.choice([0.0, 1.0]) for _ in range(6)] for _ in range(1 + i % 6)]
        n = rng.choice([1, 1, 3, 8])
        context = make_selection_context(rows, round=i, n_workers=n)
        for candidate in context.candidates:
            candidate.selected = rng.randint(0, 3)
        yield context, n


def _ages(_: random.Random) -> Iterator[Arguments]:
    return itertools.product([0, 1, 2, 5, 6], [0, 1, 5], [False, True])


def _steps(rng: random.Random) -> Iterator[Arguments]:
    for version in range(2, 2 + _CASES):
        committed = MergeReport(ARTIFACT_ID, committed_version=version, category="committed")
        refused = MergeReport(ARTIFACT_ID, category="below-threshold")
        yield (rng.choice([[committed], [refused], [refused], []]),)


def _queues(rng: random.Random) -> Iterator[Arguments]:
    for i in range(_CASES):
        yield [task.id for task in rng.sample(make_tasks(6), rng.randint(1, 6))], i


_SEATS: dict[str, tuple[str, Callable[[random.Random], Iterator[Arguments]]]] = {
    "acceptance": ("accept", _merges),
    "conflict": ("resolve", _batches),
    "fusion": ("select", _diffs),
    "selection": ("select", _archives),
    "staleness": ("decide", _ages),
    "promotion": ("observe", _steps),
    "sampler": ("pick", _queues),
}
