"""What the run has seen, in the model's terms, and what the model makes of it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from agentdescent import Artifact, Diff, Rollout, Run, Task
from agentdescent.similarity import TaskSimilarity
from agentdescent_credit._model.arrays import Floats, Ints, Mask, grown
from agentdescent_credit._model.effects import Effects
from agentdescent_credit._model.posterior import Posterior
from agentdescent_credit._model.table import Row, Table
from agentdescent_credit._modelled.selection import select, select_all
from agentdescent_credit._text.composer import Composer

MOST_RUNS = 24
"""Of one task. More would tell of that task, and little of any edit."""
_MOST_ROWS = 10_000
"""Past this many, each task forgets its oldest rows, so that memory is bounded."""


@dataclass
class Case:
    """A task that has been run."""

    task: Task
    number: int
    latest: Rollout
    rows: deque[Row] = field(default_factory=deque)
    runs: int = 0
    sets: dict[int, Rollout] = field(default_factory=dict)
    """Its latest rollout under each set, by the key of the set."""
    failure: Rollout | None = None
    """The latest rollout that scored below the best score seen."""
    seed_reward: float | None = None


class Belief:
    """Tasks are numbered as they are first run, and edits as they are proposed."""

    effects: Effects
    table: Table

    def __init__(self, run: Run, tasks: list[Task], rng: np.random.Generator) -> None:
        self.composer, self.posterior = Composer(run.seed), Posterior(len(tasks), rng)
        self.cases: list[Case] = []
        self.written_for: list[list[str]] = []
        """The ids of each edit's own tasks."""
        self.best: Mask = np.zeros(0, np.bool_)
        self.worth: Floats = np.zeros(0)
        """What each edit adds to the best set, less the cost of reading it."""
        self.modelled_gain = 0.0
        """That of the set which the model would choose edit by edit."""
        self.barred: dict[int, str] = {}
        """The edits that break a constraint, and how. No set is built with one."""
        self.rollouts = 0
        self._low, self._high, self._solved = math.inf, -math.inf, run.solved_threshold
        self._similarity = TaskSimilarity(tasks)
        self._places = {task.id: place for place, task in enumerate(tasks)}
        self._met: list[int] = []
        self._by_id: dict[str, Case] = {}
        self._own: dict[str, dict[int, bool]] = {}
        """Each task's own edits, and whether it has been run with each."""

    @property
    def edits(self) -> int:
        return len(self.written_for)

    @property
    def rows(self) -> int:
        return sum(len(case.rows) for case in self.cases)

    @property
    def scale(self) -> tuple[float, float]:
        """The rewards that count as a failure and as a pass."""
        low = self._low
        if self._high > low:
            return low, self._high
        return (low - 1, low) if low >= self._solved else (low, low + 1)

    @property
    def any_score_changed(self) -> bool:
        return any(len({row.reward for row in case.rows}) > 1 for case in self.cases)

    @property
    def risk(self) -> float:
        """The harm that is expected of one of this proposer's edits, before it has been run."""
        posterior = self.posterior
        kinds = np.array([posterior.strengths[0], 1 - posterior.strengths[0]])
        return float(kinds @ posterior.rates @ posterior.harm.rates * self.effects.hit_cost)

    def case(self, task: Task) -> Case | None:
        return self._by_id.get(task.id)

    def knows(self, task: Task) -> bool:
        return task.id in self._places

    def likeness(self, case: Case) -> Floats:
        return self._similarity.to(self._met[case.number])[self._met]

    def build(self, edits: Mask) -> tuple[Mask, Artifact]:
        if self.barred:
            edits = edits & self.allowed(len(edits))
        return self.composer.build(edits, self.worth)

    def allowed(self, count: int) -> Mask:
        """Whether each of the first so many edits is neither barred nor rests on one that is."""
        allowed = np.ones(self.edits, np.bool_)
        if self.barred:
            allowed[[*self.barred]] = False
            self.composer.without_orphans(allowed[None])
        return allowed[:count]

    def add_edit(self, diff: Diff, shown: Artifact, edits: Mask, own: Iterable[Task]) -> int | None:
        """The number of a new edit, or `None` if it is known already or cannot be applied."""
        if self.composer.find(diff) is not None:
            return None
        if (edit := self.composer.add(diff, shown, edits)) is not None:
            self.written_for.append([task.id for task in own])
            for task_id in self.written_for[edit]:
                self._own.setdefault(task_id, {})[edit] = False
        return edit

    def observe(self, rollout: Rollout, edits: Mask) -> None:
        case = self.case(rollout.task) or self._meet(rollout)
        self.rollouts += 1
        self._low, self._high = min(self._low, rollout.reward), max(self._high, rollout.reward)
        case.latest, case.runs = rollout, case.runs + 1
        case.sets[set_key(edits)] = rollout
        if not edits.any():
            case.seed_reward = rollout.reward
        if not case.failure or rollout.reward < self._high:
            case.failure = rollout
        tried = self._own.get(case.task.id, {})
        own = [edit for edit in tried if edit < len(edits) and edits[edit]]
        # An edit that memorized its task passes it every time, so only its first pass counts.
        if rollout.reward < self._high or not any(tried[edit] for edit in own):
            tried |= dict.fromkeys(own, True)
            indices = np.flatnonzero(edits).astype(np.int32)
            case.rows.append(Row(case.number, indices, rollout.reward, bool(own)))

    def update(self, sweeps: int, kept: int, keep_all: bool) -> None:
        """Fit the model further, and choose the best set anew."""
        for case in self.cases:
            while len(case.rows) > max(2, _MOST_ROWS // len(self.cases)):
                case.rows.popleft()
        self.table = Table(
            [row for case in self.cases for row in case.rows], self.edits, *self.scale
        )
        owners = [
            [self._by_id[name].number for name in names if name in self._by_id]
            or range(len(self.cases))
            for names in self.written_for
        ]
        self.effects = effects = self.posterior.update(self.table, owners, sweeps, kept)
        effects.measure_around(grown(self.best, (self.edits,)))
        self.best = select(effects, self.composer, allowed := self.allowed(self.edits))
        self.modelled_gain = effects.total(self.best)
        if keep_all:
            self.best = select_all(effects, self.composer, allowed)
        effects.measure_around(self.best)
        self.worth = effects.worth(self.best)

    def ownership(self, tasks: Ints) -> tuple[Mask, Mask]:
        """By task and edit: whether the edit is the task's own, and whether it had its trial."""
        own, tried = np.zeros((2, len(tasks), self.edits), np.bool_)
        for row, task in enumerate(tasks.tolist()):
            for edit, had_trial in self._own.get(self.cases[task].task.id, {}).items():
                own[row, edit], tried[row, edit] = True, had_trial
        return own, tried

    def _meet(self, rollout: Rollout) -> Case:
        place = self._places[rollout.task.id]
        self.posterior.neighbours.add(self._similarity.to(place)[self._met])
        case = self._by_id[rollout.task.id] = Case(rollout.task, len(self.cases), rollout)
        self.cases.append(case)
        self._met.append(place)
        return case


def set_key(edits: Mask) -> int:
    """The same for a set however many edits there were at the time."""
    return hash(int.from_bytes(np.packbits(edits, bitorder="little").tobytes(), "little"))
