"""Scores artifacts on the held-out tasks, and decides what to do when some cannot be measured."""

from __future__ import annotations

import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import Any

from attrs import frozen

from agentdescent._calls.failures import CRASH
from agentdescent._calls.scheduler import Future
from agentdescent._calls.streaks import Failure
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import ContractError, Unmeasured
from agentdescent._contracts.tasks import Task
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._pipeline.verifier import Verifier

_SHARE_THAT_MAY_BE_MISSING = 0.1


def most_missing(tasks: int) -> float:
    """How many of this many tasks may go unmeasured before a score on them is in doubt."""
    return max(1, _SHARE_THAT_MAY_BE_MISSING * tasks)


@frozen
class Scored:
    """An artifact's mean reward and the seed's, on the same tasks."""

    artifact: Artifact
    tasks: Sequence[Task]
    seed_reward: float
    reward: float


class HeldOut(Verifier):
    """The run's verifier. A failure never becomes a score here; it has one of four outcomes.

    - A task that cannot be measured under the seed is left out of the run.
    - A few that the service rejects under a candidate count as unchanged from the seed.
    - Otherwise the candidate is unmeasured, and its gate refuses it.
    - If a task keeps gates from deciding, the run stops, so that the same call can complete it.
      Should that task fail again then, it too counts as unchanged.
    """

    def __init__(self, setup: Setup, runtime: Runtime) -> None:
        self._settings, self._seed, self._runtime = setup.settings, setup.seed, runtime
        self._rollouts, self._broker = runtime.rollouts, runtime.broker
        self.lock = threading.RLock()
        self._seed_rewards: dict[str, float] = {}
        self._unchanged: dict[str, set[str]] = {}
        """For each artifact, the tasks on which it counts as the seed does."""
        self._blocking: dict[str, Failure] = {}
        self._refused_candidate = False
        """Whether the last candidate that went unmeasured was at fault itself."""
        self._use(setup.splits.held_out)

    def measurable(self) -> Sequence[Task]:
        """The tasks on which artifacts are scored now."""
        return self.held_out

    def rewards(self, artifact: Artifact, tasks: Sequence[Task]) -> Future[list[float]]:
        if unchanged := self._unchanged.get(artifact.fingerprint):
            wanted = [task for task in tasks if self._runtime.tasks.digest(task) not in unchanged]
            recover = partial(self._recover, artifact, tasks)
            rewards = self._rollouts.rewards(artifact, wanted, recover)
            return rewards.then(lambda _: self._filled(artifact, tasks))
        return self._rollouts.rewards(artifact, tasks, partial(self._recover, artifact, tasks))

    def scores(self, artifact: Any) -> list[float]:
        return self._wait_for(artifact, self.measurable())

    def score_seed(self, seed: Artifact) -> Scored:
        """Score the seed, and settle which tasks are held out. Too many failures stop the run."""
        tasks = self.measurable()
        self._rollouts.rewards(seed, tasks, recover=lambda _: []).result()
        rollouts = [rollout for task in tasks if (rollout := self._rollouts.known(seed, task))]
        failures = self._failures(seed, tasks)
        if len(failures) > len(rollouts):
            self._stop("the seed cannot be scored", failures.values(), blame=False)
        if all(rollout.problem == CRASH for rollout in rollouts):
            keys = [self._rollouts.key(seed, task) for task in tasks]
            self._broker.stop_for_outage(f"no task could be run. {rollouts[0].feedback}", 0, keys)
        self._runtime.status.check()
        if failures:
            self._leave_out(failures)
        self._seed_rewards = {self._runtime.tasks.digest(r.task): r.reward for r in rollouts}
        reward = fmean(self._seed_rewards.values())
        return Scored(seed, [rollout.task for rollout in rollouts], reward, reward)

    def rescore(self, head: Artifact, last: Scored, final: bool = False) -> Scored:
        """The head's score if it can be had, and otherwise `last`."""
        if head is not last.artifact:
            with suppress(Unmeasured):
                reward = fmean(self.rewards(head, self.held_out).result())
                return Scored(head, last.tasks, last.seed_reward, reward)
        return last

    def reaches_target(self, scored: Scored) -> bool:
        target = self._settings.target_reward
        return target is not None and scored.reward >= target

    def beats(self, scored: Scored, other: Scored) -> bool:
        return scored.reward > other.reward

    def stop_if_blocked(self) -> None:
        """At the end of a search, stop a stored run whose last gates could not decide."""
        answered = self._broker.failures.answered_at
        blocking = [f for task, f in self._blocking.items() if answered.get(task, -1) < f.position]
        if blocking and self._settings.run_dir is not None:
            self._stop("the last gate could not decide", blocking)
        elif blocking:
            self._runtime.diagnostics.warn(f"the last gate could not decide: {blocking[0].cause}")

    def stop_for_last_gate(self, since: int, error: Unmeasured) -> None:
        """Stop the run because its result is unmeasured, unless the same has happened before."""
        failures = [f for f in self._broker.failures.by_key.values() if f.position >= since]
        few = len(failures) <= most_missing(len(self.held_out))
        if self._refused_candidate or (few and all(map(self._was_blamed, failures))):
            self._runtime.diagnostics.warn(
                f"the result could not be measured, and was left: {error}"
            )
        else:
            self._stop("the last gate could not decide", failures)

    def _leave_out(self, failures: Mapping[str, Failure]) -> None:
        for failure in failures.values():
            self._runtime.diagnostics.warn(f"a held-out task was left out: {failure.cause}")
        self._use([t for t in self.held_out if self._runtime.tasks.digest(t) not in failures])

    def _use(self, tasks: Sequence[Task]) -> None:
        settings = self._settings
        super().__init__(
            lambda artifact, tasks: fmean(self._wait_for(artifact, list(tasks)) or [0.0]),
            tasks,
            cheap_eval_tasks=settings.cheap_eval_tasks,
            oracle_budget=settings.oracle_budget,
            seed=settings.seed,
            strategy=self._seed.strategy,
        )

    def _wait_for(self, artifact: Any, tasks: Sequence[Task]) -> list[float]:
        if not isinstance(artifact, Artifact):
            raise ContractError(f"a run scores only the ledger's artifacts, not {artifact!r}")
        with self.lock:  # an aggregator may evaluate from threads of its own
            return self.rewards(artifact, tasks).result()

    def _failures(self, artifact: Artifact, tasks: Sequence[Task]) -> dict[str, Failure]:
        found = (self._broker.failures.by_key.get(self._rollouts.key(artifact, t)) for t in tasks)
        return {failure.task: failure for failure in found if failure and failure.task}

    def _recover(self, artifact: Artifact, tasks: Sequence[Task], error: Unmeasured) -> list[float]:
        unchanged = self._unchanged.get(artifact.fingerprint, set())
        failures = {t: f for t, f in self._failures(artifact, tasks).items() if t not in unchanged}
        if not failures.keys() <= self._seed_rewards.keys():  # they are not all held out
            raise error
        excused, digest = unchanged | failures.keys(), self._runtime.tasks.digest
        if not all(digest(t) in excused or self._rollouts.known(artifact, t) for t in tasks):
            raise error  # one has been dropped from the run, so the others were never sent
        tolerable = all(f.rejected or self._was_blamed(f) for f in failures.values())
        if tolerable and len(failures) + len(unchanged) <= most_missing(len(self.held_out)):
            self._unchanged[artifact.fingerprint] = unchanged | failures.keys()
            for task in failures:
                self._blocking.pop(task, None)
                name = self._runtime.tasks.by_digest[task].id
                self._runtime.diagnostics.warn(
                    f"held-out task {name!r} could not be measured under some candidates, "
                    "and was counted there as unchanged from the seed"
                )
            return self._filled(artifact, tasks)
        self._refused_candidate = self._candidate_is_at_fault([*failures.values()])
        if self._refused_candidate:
            for task in failures:
                self._blocking.pop(task, None)
            self._runtime.diagnostics.warn(
                "a candidate was refused because the service rejected it on too many held-out tasks"
            )
        else:
            self._note_blocking([*failures.values()])
        raise error

    def _candidate_is_at_fault(self, failures: Sequence[Failure]) -> bool:
        """Whether rows that stopped the run are rejected again, though the seed's are answered."""
        again = [f for f in failures if f.rejected and self._was_blamed(f)]
        if not again or not all(failure.rejected for failure in failures):
            return False
        task, new_sample = self._runtime.tasks.by_digest[str(again[0].task)], again[0].position
        try:
            self._rollouts.run(self._seed, [task], new_sample).result()
        except Unmeasured:
            return False
        return True

    def _filled(self, artifact: Artifact, tasks: Sequence[Task]) -> list[float]:
        return [
            rollout.reward
            if (rollout := self._rollouts.known(artifact, task))
            else self._seed_rewards[self._runtime.tasks.digest(task)]
            for task in tasks
        ]

    def _note_blocking(self, failures: Sequence[Failure]) -> None:
        again = []
        for failure in failures:
            task = str(failure.task)
            earlier = self._blocking.get(task)
            self._blocking[task] = failure
            answered = self._broker.failures.answered_at.get(task, -1)
            if earlier and answered < earlier.position < failure.position:
                again.append(failure)
        # No gate can decide while this lasts, so further work would be wasted.
        if again and self._settings.run_dir is not None:
            self._stop("the gate cannot decide", again)
            self._runtime.status.check()

    def _was_blamed(self, failure: Failure) -> bool:
        since = self._runtime.journal.blamed.get(str(failure.task))
        return since is not None and since <= failure.position

    def _stop(self, what: str, failures: Collection[Failure], blame: bool = True) -> None:
        first = min(failures, key=lambda failure: failure.since)
        tasks = [str(failure.task) for failure in failures] if blame else []
        self._broker.stop_for_outage(f"{what}: {first.cause}", first.since, tasks=tasks)
