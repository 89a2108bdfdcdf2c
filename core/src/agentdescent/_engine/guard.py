"""Measures artifacts against a run's constraints, so that none that breaks one is committed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import CONSTRAINT, Violation
from agentdescent._contracts.errors import ConfigError, Unmeasured, nearest_choice
from agentdescent._contracts.tasks import Task
from agentdescent._engine.constraints import Constraint, size_row, unreported
from agentdescent._engine.held_out import HeldOut, most_missing
from agentdescent._engine.measures import Row
from agentdescent._engine.runtime import Runtime
from agentdescent._engine.setup import Setup
from agentdescent._store.ledger import CommitRefused
from agentdescent.metrics import BUILT_IN


class Guard:
    """It judges on the tasks that score the head, so an artifact that is scored costs no more."""

    def __init__(self, setup: Setup, runtime: Runtime, verifier: HeldOut) -> None:
        self._constraints, self._seed, self._verifier = setup.constraints, setup.seed, verifier
        self._stored = setup.settings.run_dir is not None
        self._runtime, self._rollouts, self._broker = runtime, runtime.rollouts, runtime.broker
        self._seed_is_checked = not self._constraints
        self._verdicts: dict[tuple[str, ...], Violation | None] = {}

    def check_seed(self) -> None:
        """Refuse a constraint that names no metric, or that the seed breaks. It acts only once."""
        if self._seed_is_checked:
            return
        rows = self._rollouts.metrics(self._seed, self._verifier.score_seed(self._seed).tasks)
        if faults := [*filter(None, (_fault(each, rows) for each in self._constraints))]:
            kept = ". The seed's rollouts are stored, and will not be paid for again"
            raise ConfigError("; ".join(dict.fromkeys(faults)) + kept * self._stored)
        self._seed_is_checked = True

    def admit(self, artifact: Any) -> None:
        """Raise `CommitRefused` if the artifact breaks a constraint."""
        if isinstance(artifact, Artifact) and artifact.id == self._seed.id:
            with self._verifier.lock:
                work = self._broker.scheduler.spawn(self.violation(artifact), at_once=True)
                violation = work.result()
            if violation:
                raise CommitRefused(CONSTRAINT, violation.reason)

    def known_violation(self, artifact: Artifact, tasks: Sequence[Task]) -> Violation | None:
        """For the last word on a result, when no further call can be made."""
        if not self._applies_to(artifact):
            return None
        if (key := self._key(artifact, tasks)) in self._verdicts:
            return self._verdicts[key]
        before, after = (self._rollouts.metrics(each, tasks) for each in (self._seed, artifact))
        return next(filter(None, (c.violation(before, after) for c in self._constraints)), None)

    async def violation(self, artifact: Artifact) -> Violation | None:
        if not self._applies_to(artifact):
            return None
        sizes = [size_row(self._seed)], [size_row(artifact)]
        for constraint in self._constraints:  # the size is known with no call
            if constraint.metric == "chars" and (violation := constraint.violation(*sizes)):
                return violation
        if all(constraint.metric == "chars" for constraint in self._constraints):
            return None
        tasks = self._verifier.measurable()
        if (key := self._key(artifact, tasks)) not in self._verdicts:
            self._verdicts[key] = await self._measured_violation(artifact, tasks)
        return self._verdicts[key]

    async def metric(
        self, name: str, artifact: Artifact, tasks: Sequence[Task]
    ) -> list[float | None]:
        if name == "chars":
            return [size_row(artifact)[name]] * len(tasks)
        await self._rollouts.run(artifact, tasks)
        return [row.get(name) for row in self._rollouts.metrics(artifact, tasks)]

    def _applies_to(self, artifact: Artifact) -> bool:
        return bool(self._constraints) and artifact.fingerprint != self._seed.fingerprint

    def _key(self, artifact: Artifact, tasks: Sequence[Task]) -> tuple[str, ...]:
        return artifact.fingerprint, *map(self._runtime.tasks.digest, tasks)

    async def _measured_violation(
        self, artifact: Artifact, tasks: Sequence[Task]
    ) -> Violation | None:
        before, after = await self._rows(self._seed, tasks), await self._rows(artifact, tasks)
        for constraint in self._constraints:
            if violation := constraint.violation(before, after):
                return violation
        for constraint in self._constraints:
            doubtful = [tasks[index] for index in constraint.in_doubt(before, after)]
            if doubtful and await self._repeats(constraint.metric, artifact, doubtful):
                return constraint.violation(before, after, exact=True)
        return None

    async def _rows(self, artifact: Artifact, tasks: Sequence[Task]) -> list[Row]:
        """A few tasks that cannot be measured are left out, and not asked for again."""
        rollouts, failed = self._rollouts, self._broker.failures.by_key
        few = most_missing(len(tasks))
        unknown = [task for task in tasks if not rollouts.known(artifact, task)]
        if len(unknown) > few or any(rollouts.key(artifact, t) not in failed for t in unknown):
            try:
                await rollouts.rewards(artifact, unknown)
            except Unmeasured:
                if sum(not rollouts.known(artifact, task) for task in unknown) > few:
                    raise
        return rollouts.metrics(artifact, tasks)

    async def _repeats(self, name: str, artifact: Artifact, tasks: Sequence[Task]) -> bool:
        """Whether a second run gives the same values. If it cannot be had, the first stands."""
        rollouts, broker = self._rollouts, self._broker
        for each in (artifact, self._seed):
            unknown = [task for task in tasks if not rollouts.known(each, task, 1)]
            if unknown and not broker.decide(self._cannot_pay, each, unknown):
                with suppress(Unmeasured):
                    await rollouts.run(each, unknown, 1)
            runs = zip(*(rollouts.metrics(each, tasks, sample) for sample in (0, 1)), strict=True)
            if any(again and again.get(name) != first.get(name) for first, again in runs):
                return False
        return True

    def _cannot_pay(self, artifact: Artifact, tasks: Sequence[Task]) -> bool:
        unpaid = sum(self._rollouts.unpaid(artifact, task, 1) for task in tasks)
        halted = self._runtime.status.halted
        return bool(unpaid) and (bool(halted) or unpaid > self._broker.rollouts_left)


def _fault(constraint: Constraint, rows: Sequence[Row]) -> str | None:
    name, known = constraint.metric, {*BUILT_IN, *(name for row in rows for name in row)}
    if name not in known:
        return (
            f"the constraint on {name!r} names no metric that the seed's {len(rows)} rollouts "
            f"gave ({nearest_choice(name, known)})"
        )
    if not any(name in row for row in rows):
        return unreported(name)
    return constraint.broken_by_seed(rows)
