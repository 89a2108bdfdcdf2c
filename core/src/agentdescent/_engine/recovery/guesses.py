"""Guesses the set of edits that a task ran under. A wrong guess costs time, and nothing else.

Release 0.1.0 ran a task under its working set, with or without the task's own edits, under a set
part of the way between two that the task had met, or under the proven edits alone.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, chain, combinations
from operator import xor

from agentdescent._engine.recovery.orders import distinct, in_turn, likeliest, members, pairs
from agentdescent._engine.recovery.sets import Sets
from agentdescent._engine.recovery.timeline import Timeline

_SURE, _LIKELY, _UNSURE, _VOTE = 6.0, 3.0, 1.0, 0.7
"""Log odds."""
TRIAL = 60
"""An edit's trial ends within so many answers of its reply."""
_LAG = 12
"""An answer may come so many places from where it was asked for."""
_HISTORY = 12
"""How many earlier rollouts a guess builds on."""


class Guesses:
    def __init__(self, timeline: Timeline, sets: Sets, train: Collection[str]) -> None:
        self.heads: list[tuple[int, int]] = []
        """The committed sets, each with the time of its first run."""
        self._timeline, self._sets, self._train = timeline, sets, train
        self._known: list[int] = []
        """The times of the rollouts that have been learned from."""
        self._working: list[tuple[int, int, int]] = []
        """The time, set and task's own edits of those that seem to have had the working set."""
        self._trials: dict[int, tuple[int, bool]] = {}
        """When each edit was last tried on a task of its own, and whether it ever helped."""
        self._proven: dict[int, int] = {}
        """When each edit was first seen to fix another task."""

    def learn(self, time: int) -> None:
        """Take in a rollout whose set has been found."""
        edits, task = self._at(time), self._timeline.rollouts[time].task
        reward, own = self._timeline.reward(time), self._sets.own[task]
        earlier = self._history(task, time, later=False)
        insort(self._known, time)
        for edit in members(edits & own):
            if time - self._sets.edits[edit].offered < TRIAL:
                last, helped = self._trials.get(edit, (0, False))
                gained = any(self._timeline.reward(other) < reward for other in earlier)
                self._trials[edit] = (last if helped else max(last, time), helped or gained)
        for other in earlier:
            gain, change = reward - self._timeline.reward(other), edits ^ self._at(other)
            alone = change.bit_count() == 1 and not change & own
            if alone and gain and bool(change & edits) == (gain > 0):
                self._proven.setdefault(change.bit_length() - 1, time)
        odds = self._odds(time)
        surprises = sum(
            abs(value) >= _LIKELY and (value > 0) != bool(edits >> edit & 1)
            for edit, value in odds.items()
            if not own >> edit & 1
        )
        if surprises <= min(2, edits.bit_count() // 4):
            insort(self._working, (time, edits, own))

    def for_rollout(self, time: int) -> Iterator[int]:
        """Each family of guesses takes its turn."""
        task = self._timeline.rollouts[time].task
        own, history = self._sets.own[task], self._history(task, time)
        met = [*distinct(map(self._at, history))]
        near = [*distinct(map(self._at, self._nearest(self._known, time)))]
        odds = self._odds(time)
        fresh = [1 << e for e in reversed(odds) if self._sets.edits[e].offered > time - TRIAL]
        mine = [1 << edit for edit in reversed(members(own)) if edit in odds]
        working = odds | {edit: -_UNSURE for edit in members(own) if edit in odds}
        if task not in self._train:
            return in_turn([likeliest(odds), self._merges(time, [1 << e for e in odds][:-17:-1])])
        return in_turn(
            [
                likeliest(working),
                (a | b for a, b in pairs(likeliest(working), mine)),
                (a | b for a, b in pairs([0, *near, *met], distinct([*mine, *fresh]))),
                self._between(history, amiss=False),
                self._between(history, amiss=True),
                in_turn(self._probes(edits, odds, time) for edits in met[:3]),
                (a ^ 1 << b for a, b in pairs([*met, *near], reversed(odds))),
                self._with_dropped(working),
            ]
        )

    def for_request(self, time: int, tasks: Sequence[str] = ()) -> Iterator[int]:
        """The set that a proposer was shown, which lacked the edits for these tasks."""
        own = {e: -_LIKELY for task in tasks for e in members(self._sets.own[task])}
        odds = {edit: own.get(edit, value) for edit, value in self._odds(time - 1).items()}
        earlier = self._known[: bisect_left(self._known, time)][: -4 * _HISTORY : -1]
        return distinct(in_turn([likeliest(odds), map(self._at, earlier), [0]]))

    def _at(self, time: int) -> int:
        return self._sets.found[self._timeline.rollouts[time].artifact]

    def _nearest(self, times: list[int], time: int, later: bool = True) -> list[int]:
        place = bisect_left(times, time)
        before = times[max(0, place - _HISTORY) : place][::-1]
        return before + times[place : place + _HISTORY // 3] * later

    def _history(self, task: str, time: int, later: bool = True) -> list[int]:
        """The nearest runs of a task whose sets are known."""
        times, found = self._nearest(self._timeline.of_task[task], time, later), self._sets.found
        return [other for other in times if self._timeline.rollouts[other].artifact in found]

    def _odds(self, time: int) -> dict[int, float]:
        """That each edit so far was in the working set."""
        edits, place = self._sets.edits, bisect_left(self._working, (time,))
        self._sets.spend(len(edits) / 10)
        seen = self._working[max(0, place - 4) : place + 2]
        odds = {}
        for number, edit in enumerate(edits):
            if edit.offered <= time:
                value, since = self._expected(number, time)
                votes = [
                    1 if held >> number & 1 else -1
                    for when, held, own in seen
                    if when > since and not own >> number & 1
                ]
                odds[number] = value + _VOTE * sum(votes) if since < time else value
        return odds

    def _expected(self, edit: int, time: int) -> tuple[float, int]:
        """The odds by the edit's trial and the decisions, and since when they have stood."""
        known, drops = self._sets.edits[edit], self._drops(edit)
        tried, helped = self._trials.get(edit, (known.offered, None))
        if known.quoted in self._timeline.rejected and not drops:
            return -_SURE, tried
        if helped is False and not drops:
            return -_UNSURE, tried + _LAG
        for start, end in drops[:1]:
            if time > end + _LAG:
                return -_LIKELY, end
            if time >= max(start, tried):
                return (_UNSURE if 2 * time < start + end else -_UNSURE), end + _LAG
        if time < tried:
            return -_SURE, time
        if time < tried + _LAG:
            return (_UNSURE if helped and time > tried + 2 else -_UNSURE), time
        return (_SURE if helped else _UNSURE), tried + _LAG

    def _drops(self, edit: int) -> Sequence[tuple[int, int]]:
        return self._timeline.drops.get(self._sets.edits[edit].quoted, ())

    def _between(self, history: list[int], amiss: bool) -> Iterator[int]:
        """The sets on the way between two of a task's sets, exactly or with one edit amiss."""
        reward = self._timeline.reward
        ends = sorted(combinations(history, 2), key=lambda two: reward(two[0]) == reward(two[1]))
        steps = chain.from_iterable(self._steps(self._at(a), self._at(b)) for a, b in ends)
        if not amiss:
            return (edits for edits, _ in steps)
        return (
            edits ^ near[rank]
            for (edits, near), rank in pairs(steps, range(len(self._sets.edits)))
            if rank < len(near)
        )

    def _steps(self, one: int, other: int) -> Iterator[tuple[int, list[int]]]:
        """Each step, middle ones first, with the edits that may be amiss in it."""
        changes = [1 << edit for edit in sorted(members(one ^ other), key=self._admitted)]
        shared = [1 << edit for edit in members(one & other)]
        order = sorted(range(1, len(changes)), key=lambda count: abs(2 * count - len(changes)))

        def steps(start: int) -> Iterator[tuple[int, list[int]]]:
            path = [*accumulate(changes, xor, initial=start)]
            for count in order:
                yield path[count], [*in_turn([changes[count:], changes[count - 1 :: -1]]), *shared]

        return in_turn([steps(other), steps(one)])

    def _admitted(self, edit: int) -> int:
        return self._trials.get(edit, (self._sets.edits[edit].offered,))[0]

    def _probes(self, edits: int, odds: dict[int, float], time: int) -> Iterator[int]:
        """Parts of a set that hold its proven edits, and those that have been dropped since."""

        def kept(edit: int) -> float:
            if abs(value := odds.get(edit, 0.0)) < _LIKELY:
                return -value
            proven = self._proven.get(edit, time + 1) <= time
            return _LIKELY if proven or value < 0 else -_LIKELY

        parts = (edits & self._at(other) for other in self._nearest(self._known, time))
        yield from in_turn([likeliest({edit: kept(edit) for edit in members(edits)}), parts])

    def _with_dropped(self, working: dict[int, float]) -> Iterator[int]:
        """The working set with every edit that it once held."""
        dropped = {edit: _SURE for edit in working if self._drops(edit) and working[edit] < _LIKELY}
        return likeliest(working | dropped) if dropped else iter(())

    def _merges(self, time: int, latest: list[int]) -> Iterator[int]:
        """A committed set, with a run of the latest edits or any few of them."""
        runs = (sum(latest[a:b]) for b in range(2, len(latest) + 1) for a in range(b - 1))
        subsets = likeliest({bit.bit_length() - 1: 0.1 * -n for n, bit in enumerate(latest, 1)})
        heads = [edits for when, edits in reversed(self.heads) if when < time][:4]
        return (head | more for head, more in pairs([*heads, 0], in_turn([runs, subsets])))
