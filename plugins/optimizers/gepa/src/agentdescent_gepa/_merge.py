"""The system-aware merge: unite what two lineages changed in different components."""

import random
from collections.abc import Mapping, Sequence

from attrs import Factory, define, frozen

from agentdescent_portkit import Member, Pool

TRIES = 100
SUBSAMPLE = 5
WINS_EACH = 2


@frozen
class Merge:
    first: Member
    second: Member
    state: Mapping[str, str]


@define
class Merger:
    """Finds merges, and remembers those that it has tried."""

    _triples: set[tuple[int, int, int]] = Factory(set)
    _built: list[Merge] = Factory(list)

    def find(self, pool: Pool, survivors: Sequence[Member], rng: random.Random) -> Merge | None:
        for _ in range(TRIES if len(survivors) > 1 else 0):
            first, second = sorted(rng.sample(survivors, 2), key=lambda member: member.index)
            if not (common := self._common_ancestors(pool, first, second)):
                continue
            means = [ancestor.mean for ancestor in common]
            (ancestor,) = rng.choices(common, means if any(means) else None)
            self._triples.add((first.index, second.index, ancestor.index))
            merge = Merge(first, second, _unite(ancestor, first, second, rng))
            if merge not in self._built:
                self._built.append(merge)
                return merge
        return None

    def _common_ancestors(self, pool: Pool, first: Member, second: Member) -> list[Member]:
        above_first, above_second = _ancestors(pool, first), _ancestors(pool, second)
        if first.index in above_second:
            return []
        return [
            pool[index]
            for index in sorted(above_first & above_second)
            if (first.index, second.index, index) not in self._triples
            and pool[index].mean <= min(first.mean, second.mean)
            and _changed(pool[index], first) != _changed(pool[index], second)
        ]


def subsample(merge: Merge, rng: random.Random) -> list[int]:
    """Held-out instances for a merge's trial: some that each parent wins, ties, then any."""
    leads = [a - b for a, b in zip(merge.first.scores, merge.second.scores, strict=True)]
    order = rng.sample(range(len(leads)), len(leads))
    first_wins = [i for i in order if leads[i] > 0][:WINS_EACH]
    second_wins = [i for i in order if leads[i] < 0][:WINS_EACH]
    ties = [i for i in order if leads[i] == 0]
    return list(dict.fromkeys(first_wins + second_wins + ties + order))[:SUBSAMPLE]


def _ancestors(pool: Pool, member: Member) -> set[int]:
    found = set(member.parents)
    for index in reversed(range(member.index)):  # a parent always precedes its child
        if index in found:
            found.update(pool[index].parents)
    return found


def _changed(ancestor: Member, descendant: Member) -> set[str]:
    return set(ancestor.artifact.diff(descendant.artifact).ops)


def _unite(ancestor: Member, first: Member, second: Member, rng: random.Random) -> dict[str, str]:
    changes = [(side, _changed(ancestor, side)) for side in (first, second)]
    united = {}
    for name in {**first.artifact.state, **second.artifact.state}:
        sides = [side for side, changed in changes if name in changed] or [first]
        top = max(side.mean for side in sides)
        source = rng.choice([side for side in sides if side.mean == top]).artifact.state
        if name in source:
            united[name] = source[name]
    return united
