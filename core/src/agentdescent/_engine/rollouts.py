"""Runs artifacts on tasks, and gives the cache's view of rollouts."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from concurrent.futures import Executor
from typing import Any

from agentdescent._calls.broker import Broker
from agentdescent._calls.job import Callee, Job
from agentdescent._calls.scheduler import Future
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import Unmeasured
from agentdescent._contracts.tasks import Rollout, Task
from agentdescent._engine.measures import Row, rows_of
from agentdescent._engine.rollout_job import RolloutJob
from agentdescent._engine.solver import Solver
from agentdescent._engine.tasks import TaskIndex
from agentdescent._store.evidence import rollout_of
from agentdescent._store.journal import Journal
from agentdescent._store.records import RolloutRecord, ScorerRecord, rollout_key


class Rollouts:
    """What is asked for here is stored as it is asked: the artifact, and any task that is new."""

    def __init__(
        self,
        broker: Broker,
        journal: Journal,
        tasks: TaskIndex,
        solver: Solver,
        executor: Executor | None,
    ) -> None:
        self.droppable = {"train"}
        """The splits whose tasks are run no more once they have failed several times running."""
        self._broker, self._journal, self._tasks = broker, journal, tasks
        self._solver = Callee.of("solver", solver.run, executor)
        self._scorer = Callee.of("judge", solver.reward)
        self._scorer_name, identity = solver.scorer_identity()
        if self._scorer_name not in journal.scorers:
            journal.save("scorer", ScorerRecord(self._scorer_name, identity))

    def key(self, artifact: Artifact, task: Task, sample: int = 0) -> str:
        return rollout_key(artifact.fingerprint, self._tasks.digest(task), sample)

    def run(
        self, artifact: Artifact, tasks: Sequence[Task], sample: int = 0
    ) -> Future[list[Rollout]]:
        tasks = list(tasks)
        records = self._fetch(artifact, tasks, sample, self._scorer_name)
        return records.then(lambda found: list(map(rollout_of, tasks, found)))

    def rewards(
        self,
        artifact: Artifact,
        tasks: Sequence[Task],
        recover: Callable[[Unmeasured], list[float]] | None = None,
    ) -> Future[list[float]]:
        """Scores for a gate, which are of use only all together."""
        records = self._fetch(artifact, tasks, 0, self._scorer_name, whole=len(tasks) > 1)
        return records.then(lambda found: [record.reward or 0.0 for record in found], recover)

    def outputs(self, artifact: Artifact, tasks: Sequence[Task], sample: int) -> Future[list[Any]]:
        records = self._fetch(artifact, tasks, sample, scorer="")
        return records.then(lambda found: [record.output for record in found])

    def known(self, artifact: Artifact, task: Task, sample: int = 0) -> Rollout | None:
        record = self.record(artifact, task, sample)
        return rollout_of(task, record) if record else None

    def record(self, artifact: Artifact, task: Task, sample: int = 0) -> RolloutRecord | None:
        record = self._broker.known.get(self.key(artifact, task, sample))
        return record if isinstance(record, RolloutRecord) else None

    def metrics(self, artifact: Artifact, tasks: Sequence[Task], sample: int = 0) -> list[Row]:
        """Each task's metrics, built-in ones too. One whose rollout is not known has none."""
        return rows_of(artifact, [self.record(artifact, task, sample) for task in tasks])

    def begun(self, artifact: Artifact, task: Task) -> bool:
        return self._broker.has(self.key(artifact, task))

    def unpaid(self, artifact: Artifact, task: Task, sample: int = 0) -> bool:
        """Whether this would take a call. A replay sees another answer, so ask within `decide`."""
        key = self.key(artifact, task, sample)
        return not self._broker.has(key) and key not in self._journal.answers

    def _fetch(
        self,
        artifact: Artifact,
        tasks: Sequence[Task],
        sample: int,
        scorer: str,
        whole: bool = False,
    ) -> Future[list[Any]]:
        fingerprint, digests = artifact.fingerprint, [*map(self._tasks.digest, tasks)]
        keys = [rollout_key(fingerprint, digest, sample, bool(scorer)) for digest in digests]

        if (hopeless := self._broker.failures.hopeless) and (
            dropped := self._dropped(hopeless, keys, digests)
        ):
            future: Future[list[Any]] = Future(self._broker.scheduler)
            future.fail(Unmeasured(f"task {dropped!r} has failed too often to be run again"))
            return future

        def job_for(index: int) -> Job:
            self._journal.artifacts.store(artifact)
            if digests[index] not in self._journal.tasks:
                self._tasks.store(self._journal, tasks[index])
            start = RolloutRecord(fingerprint, digests[index], sample, scorer)
            arguments = (artifact.render(), tasks[index])
            return RolloutJob(start, keys[index], self._solver, self._scorer, arguments)

        return self._broker.fetch(keys, job_for, whole)

    def _dropped(
        self, hopeless: Container[str], keys: Sequence[str], digests: Sequence[str]
    ) -> str | None:
        """The id of a training task that an optimizer asks for though the run has dropped it."""
        for key, digest in zip(keys, digests, strict=True):
            if digest in hopeless and not self._broker.has(key):
                task = self._journal.tasks[digest]
                if task.split in self.droppable:
                    return task.id
        return None
