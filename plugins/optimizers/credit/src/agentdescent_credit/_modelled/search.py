"""Spends the budget: on tasks not yet run, on advice, and on experiments."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from functools import partial

import numpy as np

from agentdescent import Rollout, Run, Task
from agentdescent_credit._model.arrays import Mask, grown
from agentdescent_credit._modelled.advice import Advice
from agentdescent_credit._modelled.belief import MOST_RUNS, Belief, Case, set_key
from agentdescent_credit._modelled.design import Design
from agentdescent_credit._modelled.explanation import refused
from agentdescent_credit._modelled.keep_all import KeepAll
from agentdescent_credit._modelled.selection import is_worthwhile

Job = Callable[[], Awaitable[object]]

_MOST_TASKS = 4000
_UNDER_THE_SEED = 150
"""So many tasks are first run under the seed, to compare with, and the rest under the best set."""
_FOR_NEW_TASKS = 1 / 3
"""Of the budget, and after that of each batch."""
_ROWS_FOR_A_CALL = 40
"""A batch grows with the rows that each fit must read, so the CPU for each call stays level."""
_TRIALS = 2
"""The most of its own tasks on which a new edit is run at once."""
_FEW_ROWS = 1000
_KEPT_SWEEPS, _LAST_SWEEPS, _TRIES = 4, 24, 3


class Search:
    def __init__(self, run: Run) -> None:
        self._run, self._rng = run, np.random.default_rng(run.rng.getrandbits(64))
        self.tasks = run.rng.sample(list(run.train), min(len(run.train), _MOST_TASKS))
        """In the order in which they are first run."""
        if len(run.train) > _MOST_TASKS:
            run.warn(f"credit learns from {_MOST_TASKS:,} of the tasks, drawn at random")
        self.belief = Belief(run, self.tasks, self._rng)
        self.advice, self.keep_all = Advice(run, self.belief), KeepAll(self.belief, self._rng)
        self.samples: Counter[tuple[str, str]] = Counter()
        """How often each task has been run under each artifact."""
        self._unmet, self._jobs = deque(self.tasks), deque[Job]()
        self._busy: set[int] = set()
        self._idle_at: tuple[int, ...] | None = None

    def next(self) -> Job | None:
        """If nothing has changed since there was last no work, the model is not asked again."""
        now = self.belief.rollouts, self.belief.edits, len(self._busy), len(self.belief.barred)
        if not self._jobs and now != self._idle_at:
            # Plans are random, so one that is empty does not show that no work is left.
            for _ in range(1 if self._busy else _TRIES):
                self._jobs = self._jobs or deque(self._plan())
            if not self._jobs and not self._busy and self.belief.cases:
                self._jobs.extend(self._check_the_best())
            self._idle_at = None if self._jobs else now
        return self._jobs.popleft() if self._jobs else None

    def refit(self) -> None:
        sweeps = 2 if self.belief.rows < _FEW_ROWS else 1
        self.belief.update(sweeps, _KEPT_SWEEPS, self.keep_all.wins)

    def result(self) -> Mask:
        """The best set, or no edit if that is expected to gain too little to be trusted."""
        belief = self.belief
        enough = self.keep_all.wins or is_worthwhile(belief.effects, belief.best, belief.risk)
        return belief.best & (enough and belief.any_score_changed)

    def settle(self) -> None:
        """Fit the model at length, for a decision that will stand."""
        sweeps = max(_KEPT_SWEEPS, min(_LAST_SWEEPS, _LAST_SWEEPS * _FEW_ROWS // self.belief.rows))
        self.belief.update(sweeps, sweeps - sweeps // 6, self.keep_all.wins)

    async def roll_out(self, task: Task, edits: Mask) -> Rollout:
        edits, artifact = self.belief.build(edits)
        key = task.id, artifact.fingerprint
        sample, self.samples[key] = self.samples[key], self.samples[key] + 1
        (rollout,) = await self._run.rollouts(artifact, [task], sample=sample)
        self.belief.observe(rollout, edits)
        return rollout

    def _plan(self) -> list[Job]:
        run, belief = self._run, self.belief
        batch = run.slots * max(1, round(belief.rows / _ROWS_FOR_A_CALL / run.slots))
        if not belief.cases:
            return self._meetings(batch)
        self.refit()
        left, freely = run.calls_left / run.calls_per_rollout, self.keep_all.promising
        jobs = [*map(self._asking, self.advice.groups(self._busy, bool(self._unmet), freely))]
        room = max(1, batch - len(jobs) * (run.has_proposer or run.has_reflector))
        early = len(belief.cases) < _FOR_NEW_TASKS * (left + belief.rollouts)
        new = self._meetings(room if early or freely else math.ceil(_FOR_NEW_TASKS * room))
        if len(belief.cases) >= min(len(self.tasks), _UNDER_THE_SEED) or not early:
            for case, edits in self.keep_all.next(room, left):
                new.append(self._holding([case], partial(self._check, case, edits)))
        new += self._experiments(room - len(new))
        return jobs + new + self._meetings(room - len(new))

    def _check_the_best(self) -> list[Job]:
        """The model may be wrong that nothing is left to gain, so its best set is run in full."""
        best = self.belief.best
        cases = [c for c in self.belief.cases if set_key(best) not in c.sets and c.runs < MOST_RUNS]
        runs = [(case, best) for case in cases] or self.keep_all.rival()
        jobs = [
            self._holding([case], partial(self._experiment, case, edits)) for case, edits in runs
        ]
        return jobs or [*map(self._asking, self.advice.stubborn())]

    def _asking(self, failures: list[Rollout]) -> Job:
        cases = [case for failure in failures if (case := self.belief.case(failure.task))]
        return self._holding(cases, partial(self._advise, failures))

    def _meetings(self, count: int) -> list[Job]:
        jobs: list[Job] = []
        while self._unmet and len(jobs) < count:
            late = len(self.tasks) - len(self._unmet) >= _UNDER_THE_SEED
            if not self.belief.case(task := self._unmet.popleft()):
                jobs.append(partial(self.roll_out, task, self.belief.best & late))
        return jobs

    def _experiments(self, count: int) -> list[Job]:
        if count <= 0:
            return []
        cases = self.belief.cases
        free = [c.number for c in cases if c.runs < MOST_RUNS and c.number not in self._busy]
        return [
            self._holding([cases[task]], partial(self._experiment, cases[task], edits))
            for task, edits in Design(self.belief, self._rng).experiments(
                count, np.array(free, int)
            )
        ]

    def _holding(self, cases: list[Case], job: Job) -> Job:
        """No other work is planned for these tasks until the job has ended."""
        numbers = {case.number for case in cases}
        self._busy |= numbers

        async def held() -> None:
            try:
                await job()
            finally:
                self._busy -= numbers

        return held

    async def _experiment(self, case: Case, edits: Mask) -> None:
        runs = case.runs
        try:
            await self.roll_out(case.task, edits)
        finally:  # a task that cannot be measured must not be chosen for ever
            case.runs = max(case.runs, runs + 1)

    async def _check(self, case: Case, edits: Mask) -> None:
        self.keep_all.observe(case, (await self.roll_out(case.task, edits)).reward)

    async def _advise(self, failures: list[Rollout]) -> None:
        belief = self.belief
        edits, artifact = belief.build(belief.best)
        if not self._run.has_proposer:
            failures = await self._still_failing(failures, edits)
        if not (tasks := [failure.task for failure in failures]):
            return
        for card in await self._run.propose(artifact, failures, refused=refused(belief, tasks)):
            edit = belief.add_edit(card.diff, artifact, edits, card.trajectory_refs)
            if edit is not None and not self.keep_all.wins:
                own = self._run.rng.sample(card.trajectory_refs, len(card.trajectory_refs))
                self._jobs += [partial(self._trial, edit, edits, task) for task in own[:_TRIALS]]

    async def _still_failing(self, failures: list[Rollout], edits: Mask) -> list[Rollout]:
        """A reflector would be misled by an answer that another text gave."""
        run, artifact = self._run, self.belief.build(edits)[1]

        async def fresh(task: Task) -> Rollout:
            return run.known(artifact, task) or await self.roll_out(task, edits)

        rollouts = await run.gather(fresh(failure.task) for failure in failures)
        return [rollout for rollout in rollouts if rollout.reward < run.solved_threshold]

    async def _trial(self, edit: int, shown: Mask, task: Task) -> None:
        """One run on an edit's own task. A pass counts for little, but a failure tells."""
        belief = self.belief
        if case := belief.case(task):
            _, (tried,) = belief.ownership(np.array([case.number]))
            edits = grown(shown, tried.shape) & ~tried
            edits[[edit, *belief.composer.needs(edit)]] = True
            await self.roll_out(case.task, edits)
