"""Finds what a proposer was shown, by making its reply's key again."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, permutations, product
from typing import Any

from attrs import frozen

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import apply_ops
from agentdescent._contracts.encoding import content_digest, digest
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._engine.recovery.guesses import TRIAL, Guesses
from agentdescent._engine.recovery.orders import distinct, in_turn, pairs
from agentdescent._engine.recovery.sets import Sets
from agentdescent._engine.recovery.timeline import Timeline
from agentdescent._engine.reflection.format1 import format1_prompt
from agentdescent._engine.setup import Setup
from agentdescent._engine.stored_edits import edits_in
from agentdescent._engine.tasks import digest_of
from agentdescent._store.evidence import rollout_of
from agentdescent._store.records import RolloutRecord

_FAILURES, _SHUFFLED = 60, 8
"""How many of the latest failures a request may have shown, and how many in any order."""
_PARSES = 12
"""A reply is read against so many guesses of its artifact, since its edits may depend on that."""

Parsed = list[tuple[dict[str, Any], list[int]]]


@frozen
class Shown:
    edits: int
    tasks: tuple[str, ...]


@frozen
class _Trial:
    """`place` is the edit's in its reply, and `tasks` are those on which it was first run."""

    time: int
    ops: dict[str, Any]
    place: int
    tasks: list[str]


class Requests:
    def __init__(
        self,
        setup: Setup,
        train: Mapping[str, Task],
        timeline: Timeline,
        sets: Sets,
        guesses: Guesses,
    ) -> None:
        settings = setup.settings
        self.role = "proposer" if setup.propose or settings.propose_batch else "reflector"
        self.found: dict[int, Shown] = {}
        self.run: dict[int, list[dict[str, Any]]] = {}
        """The edits in each reply that are known to have been run."""
        self._train, self._timeline, self._sets, self._guesses = train, timeline, sets, guesses
        self._most = 1 if setup.propose else settings.proposal_batch
        self._old = {name: digest_of(task) for name, task in train.items()}
        self._failures = [
            time
            for time, rollout in timeline.rollouts.items()
            if rollout.task in train and timeline.reward(time) < settings.solved_threshold
        ]
        self._advised: dict[str, list[int]] = {name: [] for name in train}

    def search(self, time: int, tries: int) -> None:
        """Look for a reply's request, and note its edits."""
        trials = self._trials(time, max(4, tries // 10))
        tried: dict[int, list[str]] = {}
        for trial in trials:
            tried.setdefault(trial.place, []).extend(trial.tasks)
        for tasks, edits in islice(self._candidates(time, tried), tries):
            if self._matches(time, edits, tasks):
                self.found[time] = Shown(edits, tasks)
                for task in tasks:
                    self._advised[task].append(time)
                for ops, places in self._parse(time, edits, len(tasks)):
                    self._sets.add(ops, time, [tasks[place] for place in places])
                return
        # Its edits are still needed, to guess the sets that held them.
        for trial in trials:
            self._sets.add(trial.ops, time, trial.tasks[:1])
        for ops, _ in self._parse(time, next(self._guesses.for_request(time))):
            self._sets.add(ops, time)
        self.run[time] = [trial.ops for trial in trials]

    def _artifact(self, edits: int) -> Artifact:
        return self._sets.seed.with_state(self._sets.state(edits))

    def _parse(self, time: int, edits: int, size: int = 1) -> Parsed:
        reply = self._timeline.replies[time].value
        size = len(reply) if isinstance(reply, list) else size
        self._sets.spend(5 * size, str(reply))
        try:
            role = "proposer" if isinstance(reply, list) else self.role
            return [*edits_in(reply, role, self._artifact(edits), size)]
        except Exception:  # a guessed state, or a reply to something else than a proposal
            return []

    def _trials(self, time: int, tries: int) -> list[_Trial]:
        """The first runs of each edit that a reply may hold, the earliest first."""
        sets, timeline = self._sets, self._timeline
        bases = [*islice(self._guesses.for_request(time), tries)]
        contexts = [*map(sets.state, distinct([*bases, 0]))]
        parsed = (edit for base in bases[:_PARSES] for edit in self._parse(time, base))
        trials = []
        for ops, places in {content_digest(edit): edit for edit in parsed}.values():
            changed = (after for c in contexts if (after := apply_ops(c, ops)) != c)
            runs = (timeline.of_artifact.get(sets.fingerprint(state), []) for state in changed)
            times = sorted(t for run in runs for t in run if t > time)
            tasks = distinct(timeline.rollouts[t].task for t in times if t < time + TRIAL)
            if times:
                own = [*filter(self._train.__contains__, tasks)][: self._most]
                trials.append(_Trial(times[0], ops, places[0], own))
        return sorted(trials, key=lambda trial: trial.time)

    def _candidates(
        self, time: int, tried: dict[int, list[str]]
    ) -> Iterator[tuple[tuple[str, ...], int]]:
        """The tasks that a request may have shown, in order, and the set of edits."""
        reply, failures = self._timeline.replies[time].value, self._waiting(time)
        if isinstance(reply, list):
            sizes = [len(reply)]
            groups = [self._by_place(len(reply), tried, failures)]
        else:
            sizes = [*range(self._most, 0, -1)]
            first = [*distinct(tried.get(0, []))][: self._most]
            groups = [in_turn(permutations(first[:size]) for size in range(len(first), 0, -1))]
        windows = (
            tuple(failures[skip : skip + size][::-1])
            for skip in range(len(failures))
            for size in sizes
            if skip + size <= len(failures)
        )
        shuffled = (
            order
            for count in range(1, _SHUFFLED + 1)
            for size in sizes
            for order in permutations(failures[:count], size)
            if failures[count - 1 : count] and failures[count - 1] in order
        )
        shown: dict[tuple[str, ...], Iterator[int]] = {}
        for tasks, _ in pairs(distinct(in_turn([*groups, windows, shuffled])), range(1000)):
            self._sets.spend(0.1)
            if tasks not in shown:
                shown[tasks] = self._guesses.for_request(time, tasks)
            for edits in islice(shown[tasks], 1):
                yield tasks, edits

    def _by_place(
        self, size: int, tried: dict[int, list[str]], failures: list[str]
    ) -> Iterator[tuple[str, ...]]:
        """Each place of a batch with the task of its trial, or else with any that was waiting."""
        known = {task for tasks in tried.values() for task in tasks[:1]}
        rest = [task for task in failures if task not in known]
        if size - len(known) <= 2:
            yield from product(*(tried.get(place, [])[:2] or rest for place in range(size)))

    def _waiting(self, time: int) -> list[str]:
        """The tasks that had failed, latest first. Those advised since then come last."""
        end = bisect_left(self._failures, time)
        latest: dict[str, int] = {}
        for failure in reversed(self._failures[max(0, end - 4 * _FAILURES) : end]):
            latest.setdefault(self._timeline.rollouts[failure].task, failure)
        return sorted(
            latest, key=lambda task: any(latest[task] < t < time for t in self._advised[task])
        )[:_FAILURES]

    def _matches(self, time: int, edits: int, tasks: Sequence[str]) -> bool:
        stem = self._timeline.replies[time].key.partition("-")[0]
        return any(
            content_digest([self.role, wording]) == stem
            for wording in self._wordings(time, edits, tasks)
        )

    def _wordings(self, time: int, edits: int, tasks: Sequence[str]) -> Iterator[Any]:
        if not (fingerprint := self._sets.test(edits)):
            return
        self._sets.spend(1)
        if self.role == "proposer":
            yield [fingerprint + self._old[task] for task in tasks]
            return
        artifact = self._artifact(edits)
        for shown in islice(product(*(self._failures_of(task, time) for task in tasks)), 4):
            try:
                prompt = format1_prompt(artifact, shown, None)
            except Exception:  # the strategy cannot show a state that the run never had
                return
            self._sets.spend(2, prompt)
            yield [digest(prompt), None]

    def _failures_of(self, task: str, time: int) -> list[Rollout]:
        """A task's earlier rollouts that read differently, the worst and then the latest first."""
        times = self._timeline.of_task[task]
        end = bisect_left(times, time)
        earlier = sorted(times[max(0, end - 8) : end], key=lambda t: (self._timeline.reward(t), -t))
        unlike: dict[Any, RolloutRecord] = {}
        for record in map(self._timeline.rollouts.__getitem__, earlier):
            unlike.setdefault((str(record.output), record.reward, record.feedback), record)
        return [rollout_of(self._train[task], record) for record in [*unlike.values()][:2]]
