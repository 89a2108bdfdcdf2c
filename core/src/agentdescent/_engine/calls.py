"""The jobs that a run sends through the door: rollouts, and requests that are never shared."""

from __future__ import annotations

import math
import numbers
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.encoding import content_digest, plain
from agentdescent._contracts.errors import ContractError, UnusableReply
from agentdescent._contracts.tasks import Rollout, Score, Task
from agentdescent._contracts.usage import Usage
from agentdescent._door.door import Answer, Door
from agentdescent._door.failures import CRASH, classify
from agentdescent._door.futures import Future
from agentdescent._door.job import Attempt, Callee, Job
from agentdescent._door.metering import Pace, paid_request, strip_reasoning
from agentdescent._engine.blueprint import Solver

Finish = Callable[[Attempt, Any], Coroutine[Any, Any, Any]]


class TaskDigests:
    """Digests tasks by content, once each."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Task, str]] = {}  # holding the task keeps its id its own

    def __call__(self, task: Task) -> str:
        seen = self._seen.get(id(task))
        if seen is None:
            if not isinstance(task, Task):
                raise ContractError(f"only a Task can be run, not {task!r}")
            content = [task.id, task.prompt, task.meta, task.expected]
            seen = self._seen[id(task)] = task, content_digest(content)
        return seen[1]


class Calls:
    def __init__(
        self, door: Door, solver: Solver, executor: Executor | None, digests: TaskDigests
    ) -> None:
        self.door = door
        self.digest = digests
        self._solver = Callee.of("solver", solver.run, executor)
        self._scorer = Callee.of("judge", solver.reward)
        self._repeats: Counter[str] = Counter()

    def key(self, artifact: Artifact, task: Task, sample: int = 0) -> str:
        return f"{artifact.fingerprint}{self.digest(task)}{sample or ''}"

    def rollouts(
        self, artifact: Artifact, tasks: Sequence[Task], sample: int = 0, whole: bool = False
    ) -> Future[list[Rollout]]:
        tasks = list(tasks)
        answers = self._fetch(artifact, tasks, sample, "", self._score, whole)
        return answers.then(lambda found: list(map(_rollout, tasks, found)))

    def rewards(self, artifact: Artifact, tasks: Sequence[Task]) -> Future[list[float]]:
        answers = self._fetch(artifact, tasks, 0, "", self._score, whole=len(tasks) > 1)
        return answers.then(lambda found: [a[0][1] if a[0] else 0.0 for a in found])

    def outputs(self, artifact: Artifact, tasks: Sequence[Task], sample: int) -> Future[list[Any]]:
        answers = self._fetch(artifact, tasks, sample, "-unscored", _output, whole=False)
        return answers.then(lambda found: [answer[0] for answer in found])

    def known(self, artifact: Artifact, task: Task, sample: int = 0) -> Rollout | None:
        answer = self.door.known.get(self.key(artifact, task, sample))
        return _rollout(task, answer) if answer else None

    def begun(self, artifact: Artifact, task: Task) -> bool:
        return self.door.has(self.key(artifact, task))

    def once(
        self, callee: Callee, arguments: tuple[Any, ...], finish: Finish, about: Any
    ) -> Future[Any]:
        """A request that is bought anew each time it is made, unless the journal replays it."""
        stem = content_digest([callee.role, about])
        self._repeats[stem] += 1
        key = f"{stem}-{self.door.journal.restarts}-{self._repeats[stem]}"
        return self.door.fetch([key], lambda _: Job(key, callee, arguments, finish)).then(_value)

    def _fetch(
        self,
        artifact: Artifact,
        tasks: Sequence[Task],
        sample: int,
        suffix: str,
        finish: Finish,
        whole: bool,
    ) -> Future[list[Answer]]:
        keys = [self.key(artifact, task, sample) + suffix for task in tasks]

        def job_for(index: int) -> Job:
            arguments = (artifact.render(), tasks[index])
            return Job(keys[index], self._solver, arguments, finish, artifact.fingerprint)

        return self.door.fetch(keys, job_for, whole)

    async def _score(self, attempt: Attempt, output: Any) -> list[Any]:
        task, output = attempt.job.arguments[1], _answer(output)
        try:
            score = await attempt.invoke(self._scorer, task, output)
        except Exception as error:
            if isinstance(known := classify(error), UnusableReply) and known.cause == CRASH:
                raise ContractError(f"reward raised {known.detail} on task {task.id!r}") from error
            raise
        value, feedback = (score.value, score.feedback) if isinstance(score, Score) else (score, "")
        is_number = type(value) is float or isinstance(value, numbers.Real | np.bool_)
        if not is_number or math.isnan(value) or not 0 <= value <= 1:
            raise ContractError(
                f"reward gave {value!r} for task {task.id!r}, not a number in [0, 1]"
            )
        return [plain(output), float(value), str(feedback or "")]


class PolicyMeter:
    """Sends through the door what a policy asks of a model on the driver's thread."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    def request(self, send: Callable[[], Any], key: str, at_most: Usage, pace: Pace | None) -> Any:
        def ask() -> Any:
            return paid_request(send, request=key, at_most=at_most, pace=pace)

        return self._calls.once(Callee("policy", ask, metered=True), (), as_data, key).result()

    def report(self, usage: Usage) -> None:
        self._calls.door.account.settle("policy", None, usage)

    def time_left(self) -> float | None:
        return None

    def wait_for(self, awaitable: Any) -> Any:
        raise ContractError("a policy cannot await a model that meters itself")


async def as_data(attempt: Attempt, value: Any) -> Any:
    return plain(value)


async def _output(attempt: Attempt, output: Any) -> Any:
    return plain(_answer(output))


def _answer(output: Any) -> Any:
    if output is None:
        raise UnusableReply("empty", "the solver returned None")
    return strip_reasoning(output) if isinstance(output, str) else output


def _value(answers: list[Answer]) -> Any:
    value, *problem = answers[0]
    if problem:
        raise UnusableReply(*problem[1:])
    return value


def _rollout(task: Task, answer: Answer) -> Rollout:
    if len(answer) == 1:
        return Rollout(task, *answer[0])
    _, role, cause, detail = answer
    return Rollout(task, "", 0.0, f"The {role} gave no answer ({cause}): {detail}", cause)
