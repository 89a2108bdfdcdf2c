"""Scores the seed and the head of a pooled run, on tasks that its optimizer chooses."""

from __future__ import annotations

import random
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from statistics import fmean

from agentdescent._calls.streaks import Failure
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import ContractError, SearchEnded, Unmeasured
from agentdescent._contracts.tasks import Task
from agentdescent._engine.held_out import HeldOut, Scored, most_missing
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup

_ENOUGH_FOR_A_TARGET = 200
_BLOCK = 32
"""Tasks to score before asking again whether the target is still within reach."""


class Pool(HeldOut):
    """A pooled run's verifier. Both of its means are always of scores that were really measured.

    - A few tasks that cannot be measured under the seed are left out from then on.
    - A few that the service rejects under the head are left out of both means.
    - After any other failure, or if the budget is short, the last whole score stands.
    - At the end, the head is scored on as many of the tasks as can be measured under both.
    """

    def __init__(self, setup: Setup, runtime: Runtime) -> None:
        super().__init__(setup, runtime)
        runtime.rollouts.droppable.add("held_out")
        self._digest = runtime.tasks.digest
        self._tasks = setup.splits.searched
        self._left_out: set[str] = set()
        self._hopeless = 0
        self._settled_on: Sequence[Task] | None = None
        """What `held_out` was when the last whole score was taken."""

    def score_on(self, tasks: Iterable[Task]) -> None:
        chosen = {self._digest(task): task for task in tasks}
        if not chosen:
            raise ContractError("score_on() needs at least one task")
        ids = {task.id for task in chosen.values()}
        own = {self._digest(task): task for task in self._tasks if task.id in ids}
        for digest, task in chosen.items():
            if digest not in own:
                raise ContractError(f"score_on() takes tasks of run.train, unlike {task.id!r}")
        self._choose([own[digest] for digest in chosen])

    def measurable(self) -> Sequence[Task]:
        if len(hopeless := self._broker.failures.hopeless) > self._hopeless:
            self._hopeless = len(hopeless)
            self._choose(self.held_out)
        return self.held_out

    def rescore(self, head: Artifact, last: Scored, final: bool = False) -> Scored:
        tasks = self.measurable()
        if head is last.artifact and tasks is self._settled_on:
            return last
        if final:
            return self._final_score(head, tasks, last)
        if not self._covers(head, tasks):
            return last
        self._measure(head, tasks)
        if not (scored := self._whole_score(head, tasks)):
            return last
        self._settled_on = tasks
        if super().reaches_target(scored) and not self.reaches_target(scored):
            return self._wider_score(head) or scored
        return scored

    def reaches_target(self, scored: Scored) -> bool:
        """Only a score on nearly all of the pool, or of a large sample, may end the search."""
        if not super().reaches_target(scored):
            return False
        wanted = len(self._sample())
        return len(scored.tasks) >= wanted - most_missing(wanted)

    def beats(self, scored: Scored, other: Scored) -> bool:
        """Scores on different tasks are compared where they overlap, or else by their gains."""
        if scored.artifact.fingerprint == other.artifact.fingerprint:
            return False
        before = self._known_score(other.artifact, scored.tasks)
        if before and (after := self._known_score(scored.artifact, before.tasks)):
            return after.reward > before.reward
        return scored.reward - scored.seed_reward > other.reward - other.seed_reward

    def _leave_out(self, failures: Mapping[str, Failure]) -> None:
        for failure in failures.values():
            self._runtime.diagnostics.warn(f"a task was left out of the scores: {failure.cause}")
        self._left_out |= failures.keys()
        self._choose(self.held_out)

    def _choose(self, tasks: Sequence[Task]) -> None:
        usable = self._usable(tasks) or self._usable(self.held_out) or self.held_out
        if [*map(self._digest, usable)] != [*map(self._digest, self.held_out)]:
            unspent = self.oracle_budget
            self._use(usable)
            self.oracle_budget = unspent

    def _usable(self, tasks: Iterable[Task]) -> list[Task]:
        unusable = self._left_out | self._broker.failures.hopeless.keys()
        return [task for task in tasks if self._digest(task) not in unusable]

    @cached_property
    def _shuffled(self) -> list[Task]:
        return random.Random(self._settings.seed).sample(self._tasks, len(self._tasks))

    def _sample(self) -> list[Task]:
        return self._usable(self._shuffled)[:_ENOUGH_FOR_A_TARGET]

    def _wider_score(self, head: Artifact) -> Scored | None:
        """The score on the sample, or on as much of it as shows that the target is not reached."""
        sample, scored = self._sample(), None
        if not self._covers(head, sample):
            return None
        may_lose = (1 - (self._settings.target_reward or 0)) * len(sample) + 1e-9
        for end in range(_BLOCK, len(sample) + _BLOCK, _BLOCK):
            self._measure(head, self._usable(sample[end - _BLOCK : end]))
            scored = self._known_score(head, sample[:end])
            if scored and (1 - scored.reward) * len(scored.tasks) > may_lose:
                break
        return scored

    def _final_score(self, head: Artifact, tasks: Sequence[Task], last: Scored) -> Scored:
        self._measure_in_part(head, tasks)
        is_new = head.state != last.artifact.state
        if is_new and not self._known_score(head, self._tasks):
            # The test's budget is worth less than the result, but more than a wider score.
            lent = self._runtime.forecast.borrowable(self._runtime.budget.lost_calls)
            self._measure_in_part(head, tasks, lent)
        if scored := self._whole_score(head, tasks):
            return scored
        if len(self._rejected(head, tasks)) > most_missing(len(tasks)):
            self._runtime.diagnostics.warn("the service rejected the last head on too many tasks")
            return last
        scored = self._known_score(head, tasks) or self._known_score(head, self._tasks)
        if not scored or (not is_new and len(scored.tasks) <= len(last.tasks)):
            return last
        self._runtime.diagnostics.warn(
            f"the seed and the result were scored on {len(scored.tasks)} tasks in place of "
            f"{len(tasks)}, as a limit or failed calls left others unmeasured"
        )
        return scored

    def _whole_score(self, head: Artifact, tasks: Sequence[Task]) -> Scored | None:
        """The score on these tasks, unless more are missing than may be left out."""
        lost, rejected = self._failures(self._seed, tasks), self._rejected(head, tasks)
        missing, scored = len(lost) + len(rejected), self._known_score(head, tasks)
        if missing > most_missing(len(tasks)) or not scored:
            return None
        if lost:
            self._leave_out(lost)
        if len(scored.tasks) + missing < len(tasks):
            return None
        for digest in rejected:
            self._runtime.diagnostics.warn(
                f"task {self._runtime.tasks.by_digest[digest].id!r} could not be measured under "
                "some heads, and was left out of their scores and of the seed's"
            )
        return scored

    def _rejected(self, head: Artifact, tasks: Sequence[Task]) -> list[str]:
        """The tasks that the service rejects under the head, and not under the seed."""
        lost, failures = self._failures(self._seed, tasks), self._failures(head, tasks)
        return [task for task, failure in failures.items() if failure.rejected and task not in lost]

    def _known_score(self, artifact: Artifact, tasks: Iterable[Task]) -> Scored | None:
        """The score on those of the tasks that have been measured under both."""
        known, measured, before, after = self._rollouts.known, [], [], []
        for task in tasks:
            if (new := known(artifact, task)) and (old := known(self._seed, task)):
                self._seed_rewards[self._digest(task)] = old.reward
                measured.append(task)
                before.append(old.reward)
                after.append(new.reward)
        return Scored(artifact, measured, fmean(before), fmean(after)) if measured else None

    def _measure(self, head: Artifact, tasks: Sequence[Task], whole: bool = True) -> None:
        fetch = self._rollouts.rewards if whole else self._rollouts.run
        with suppress(Unmeasured):
            self._broker.scheduler.gather([fetch(self._seed, tasks), fetch(head, tasks)]).result()

    def _covers(self, head: Artifact, tasks: Sequence[Task]) -> bool:
        """Asking for more than the budget covers would end a search that could still go on."""

        def is_short() -> bool:
            unpaid = [sum(self._rollouts.unpaid(a, t) for t in tasks) for a in self._both(head)]
            return sum(map(self._runtime.forecast.with_room, unpaid)) > self._rollouts_left()

        return not self._broker.decide(is_short)

    def _measure_in_part(self, head: Artifact, tasks: Sequence[Task], lent: float = 0) -> None:
        """Measure as many of the tasks as the budget covers under both, the cheapest first."""
        rollouts, both, tasks = self._rollouts, self._both(head), self._usable(tasks)
        order = sorted(tasks, key=lambda task: sum(not rollouts.begun(a, task) for a in both))

        def too_many() -> int:
            costs = (sum(rollouts.unpaid(a, task) for a in both) for task in order)
            left = self._rollouts_left(lent)
            return sum(total > left for total in accumulate(costs))

        affordable = len(order) - (self._broker.decide(too_many) or 0)
        with suppress(SearchEnded):
            self._measure(head, order[:affordable], whole=False)

    def _both(self, head: Artifact) -> list[Artifact]:
        return [head] if head.fingerprint == self._seed.fingerprint else [self._seed, head]

    def _rollouts_left(self, lent: float = 0) -> float:
        return max(0.0, self._broker.rollouts_left + lent)
