"""The job that makes one rollout: it calls the solver, and then the scorer."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agentdescent._calls.failures import CRASH, BadReply
from agentdescent._calls.job import Callee, Caller, Job
from agentdescent._calls.metering import strip_reasoning
from agentdescent._calls.redaction import without_keys
from agentdescent._contracts.encoding import is_json, plain
from agentdescent._contracts.errors import ContractError, UnusableReply
from agentdescent._contracts.tasks import Score, Task
from agentdescent._contracts.usage import Usage
from agentdescent._contracts.workspaces import WorkspaceOutput
from agentdescent._engine.measures import NOT_SEPARABLE, Row, solver_share
from agentdescent._store.evidence import SOLVER_SHARE
from agentdescent._store.journal import Journal
from agentdescent._store.records import RolloutRecord
from agentdescent.traces import shorten

_NOT_METRICS = ("score", "feedback")
_LONGEST_TRACE = 50_000
"""In characters. A run holds every trace in memory."""
_SLOW_SCORER = 0.1
"""In seconds. A quicker scorer's time is not worth storing apart from the solver's."""


class RolloutJob(Job):
    """Calls the solver and then the scorer. A later attempt does not ask for the output again."""

    _output: Any = None
    _stored_output: Any = None
    _trace: Sequence[Any] = ()
    _saved = False
    _solved: tuple[Usage | None, Usage | None, float] | None = None
    """The job's usage before and after the solver's last attempt, and that attempt's time."""
    _share: Row | None = None
    """The solver's own spending, once that is known to differ from the job's."""

    def __init__(
        self,
        start: RolloutRecord,
        key: str,
        solver: Callee,
        scorer: Callee,
        arguments: tuple[str, Task],
    ) -> None:
        super().__init__(key, solver)
        self.artifact, self.task = start.artifact, start.task
        self._start, self._scorer, self._arguments = start, scorer, arguments

    @property
    def needs_callee(self) -> bool:
        return self._output is None

    @property
    def label(self) -> str:
        return f"task {self._arguments[1].id!r}"

    @property
    def _has_workspace(self) -> bool:
        return isinstance(self._output, WorkspaceOutput)

    @property
    def _is_lossy(self) -> bool:
        """Whether the scorer sees more than is stored, so that the stored output will not do."""
        return self._has_workspace or not is_json(self._output)

    async def run(self, attempt: Caller) -> RolloutRecord:
        if self._output is None:
            before, self._share, self.reused = self.used, None, []
            try:
                self._keep(await attempt.invoke(self.callee, *self._arguments), attempt)
            except UnusableReply as problem:
                self._trace = attempt.trace
                self._note_solved(before, attempt)
                return self._record(attempt, problem=("solver", problem.cause, problem.detail))
            self._note_solved(before, attempt)
        else:
            self._share = self._solver_share()
            attempt.trace += self._trace
            self._trace = attempt.trace
        if not self._start.scorer:
            return self._record(attempt)
        try:
            score = await attempt.invoke(self._scorer, self._arguments[1], self._output)
        except UnusableReply as problem:
            if problem.cause != CRASH:
                raise BadReply(str(problem)) from problem
            raise ContractError(f"reward raised {problem.detail} on {self.label}") from problem
        if type(score) is not float and isinstance(score, Mapping):
            score = self._score_of(score)
        if not isinstance(score, Score):
            return self._record(attempt, self._checked(score))
        metrics = self._metrics(score.metrics) if score.metrics else None
        return self._record(attempt, self._checked(score.value), str(score.feedback or ""), metrics)

    def control(self, role: str) -> RolloutJob:
        job = RolloutJob(self._start, self.key, self.callee, self._scorer, self._arguments)
        job.is_control = job._saved = True
        if role == self._scorer.role and not self._has_workspace:  # which is gone by now
            job._output = self._output
        return job

    def resume(self, journal: Journal) -> None:
        super().resume(journal)
        if (earlier := journal.unfinished.get(self.key)) and earlier.output is not None:
            self._output = self._stored_output = earlier.output
            self._trace, self._saved, self._share = earlier.trace, True, earlier.metrics
            self.resumed = True

    def save_progress(self, journal: Journal, unmeasured: str = "") -> None:
        output = self._output if self._start.scorer and not self._is_lossy else None
        if unmeasured or (output is not None and not self._saved):
            self._saved = output is not None
            record = self._start._replace(output=output, usage=self.usage, trace=self._steps())
            share = None if output is None else self._solver_share()
            journal.save("rollout", record._replace(metrics=share, unmeasured=unmeasured))
        if unmeasured and self._has_workspace:
            self._output.release(failed=True)

    def _keep(self, output: Any, attempt: Caller) -> None:
        if output is None:
            raise UnusableReply("empty", "the solver returned None")
        stored = strip_reasoning(output) if isinstance(output, str) else output
        if isinstance(output, WorkspaceOutput):
            output, stored = output.with_text(stored), str(stored)
        else:
            output = stored
        try:
            self._stored_output = plain(stored)
        except RecursionError:
            raise ContractError(
                f"the output for {self.label} contains itself, or nests too deeply to be stored"
            ) from None
        self._output, self._trace = output, attempt.trace

    def _record(
        self,
        attempt: Caller,
        reward: float | None = None,
        feedback: str = "",
        metrics: dict[str, float] | None = None,
        problem: Sequence[str] = (),
    ) -> RolloutRecord:
        start, seconds = self._start, attempt.seconds
        if self._has_workspace:
            self._output.release(failed=reward is not None and reward < 1)
        if not self._is_all_the_solvers(seconds):
            metrics = (metrics or {}) | self._solver_share()
        return RolloutRecord(
            start.artifact,
            start.task,
            start.sample,
            start.scorer,
            self._stored_output,
            reward,
            feedback,
            self.usage,
            seconds,
            problem,
            metrics,
            self._steps() or (),
            lossy=self._is_lossy,
        )

    def _note_solved(self, before: Usage | None, attempt: Caller) -> None:
        """A reply that an earlier attempt paid for is part of what the answer cost."""
        self._solved = before, self.used, attempt.seconds
        if any(key not in self.spent_on for key in self.reused):
            self._share = NOT_SEPARABLE
        elif reused := [self.spent_on[key] for key in self.reused]:
            used = [*filter(None, [_since(before, self.used), *(usage for usage, _ in reused)])]
            seconds = attempt.seconds + sum(seconds for _, seconds in reused)
            self._share = solver_share(sum(used, Usage()) if used else None, seconds)

    def _is_all_the_solvers(self, seconds: float) -> bool:
        """Whether neither a scorer nor a failed attempt has added to the job's usage or time."""
        if self._share or not self._solved:
            return False
        before, after, solving = self._solved
        return before is None and after is self.used and seconds - solving < _SLOW_SCORER

    def _solver_share(self) -> Row:
        if self._share or not self._solved:
            return self._share or NOT_SEPARABLE
        before, after, seconds = self._solved
        return solver_share(_since(before, after), seconds)

    def _score_of(self, given: Mapping[Any, Any]) -> Score:
        if "score" not in given:
            raise ContractError(
                f"reward gave a mapping with no 'score' for {self.label}; its keys are {[*given]}"
            )
        metrics = {name: value for name, value in given.items() if name not in _NOT_METRICS}
        return Score(given["score"], given.get("feedback", ""), metrics)

    def _steps(self) -> list[Any]:
        return shorten(without_keys(self._trace), _LONGEST_TRACE) if self._trace else []

    def _checked(self, value: Any) -> float:
        if not _is_number(value) or not 0 <= value <= 1:
            raise ContractError(f"reward gave {value!r} for {self.label}, not a number in [0, 1]")
        return float(value)

    def _metrics(self, metrics: Any) -> dict[str, float]:
        if not isinstance(metrics, Mapping) or not all(map(_is_number, metrics.values())):
            raise ContractError(
                f"metrics must be named numbers, unlike {metrics!r} for {self.label}"
            )
        if taken := [name for name in map(str, metrics) if name in SOLVER_SHARE]:
            raise ContractError(f"the metric name {taken[0]!r} is the engine's; choose another")
        return {str(name): float(value) for name, value in metrics.items()}


def _since(before: Usage | None, after: Usage | None) -> Usage | None:
    if before is None or after is None:
        return after
    cost = None if after.cost is None else after.cost - (before.cost or 0)
    return None if after is before else Usage(0, after.tokens - before.tokens, 0, cost)


def _is_number(value: Any) -> bool:
    is_real = type(value) is float or isinstance(value, numbers.Real | np.bool_)
    return is_real and math.isfinite(value)
