"""Keeps track of what went unmeasured, and notices when a role has stopped working."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container

from attrs import Factory, define, frozen

from agentdescent._calls.job import Job
from agentdescent._contracts.errors import Unmeasured

_UNANSWERED_IN_A_ROW = 3
_REJECTED_IN_A_ROW = 8
_CRASHED_ROLLOUTS_IN_A_ROW = 24
_CRASHED_PROPOSALS_IN_A_ROW = 4
_FAILURES_OF_A_HOPELESS_TASK = 3


@frozen
class Failure:
    """A job that was given up, and the step of the replay log at which that was heard.

    The same job may be asked for and given up again. `since` is the step of the first time.
    """

    task: str | None
    position: int
    since: int
    cause: str
    rejected: bool


@define
class Streak:
    """One role's failures since its last answer."""

    position: int
    unanswered: int = 0
    rejected: int = 0
    crashes: int = 0
    tasks: list[str] = Factory(list)
    crashed_keys: list[str] = Factory(list)
    """These were stored as scores of 0, and are withdrawn if the streak proves to be an outage."""


class FailureLog:
    """It hears the same jobs in a replay, so the search may decide by what it holds."""

    def __init__(self, blamed: Container[str | None]) -> None:
        self.by_key: dict[str, Failure] = {}
        """The jobs that were given up and have not been answered since."""
        self.answered_at: dict[str | None, int] = {}
        """For each task, the step at which it was last answered, under any artifact."""
        self.hopeless: dict[str, None] = {}
        """The tasks that have been given up several times running."""
        self.streaks: dict[str, Streak] = {}
        self._blamed = blamed
        self._in_a_row: Counter[str] = Counter()
        self._worked: defaultdict[str, set[str | None]] = defaultdict(set)

    def hear(self, job: Job, position: int) -> str | None:
        """The cause, if this job shows that its role has stopped working."""
        role, answer = job.callee.role, job.answer
        if answer is None:
            return self._given_up(job, position) if isinstance(job.error, Unmeasured) else None
        self.answered_at[job.task] = position
        if self.by_key:
            self.by_key.pop(job.key, None)
            self._in_a_row.pop(job.task or "", None)
        if not answer.problem or not job.crashed or role == "policy":
            self._worked[role].add(job.artifact)
            self.streaks.pop(role, None)
            return None
        streak = self.streaks.setdefault(role, Streak(position))
        streak.unanswered = streak.rejected = 0
        streak.crashed_keys.append(job.key)
        # A new artifact may just be broken, so only one that has worked counts.
        streak.crashes += job.artifact is None or job.artifact in self._worked[role]
        limit = _CRASHED_ROLLOUTS_IN_A_ROW if job.task else _CRASHED_PROPOSALS_IN_A_ROW
        if streak.crashes >= limit:
            return f"the {role} raised {limit} times in a row: {answer.problem[2]}"
        return None

    def _given_up(self, job: Job, position: int) -> str | None:
        role, cause = job.callee.role, str(job.error)
        since = self.by_key[job.key].since if job.key in self.by_key else position
        self.by_key[job.key] = Failure(job.task, position, since, cause, job.rejected)
        known_to_fail = job.task in self._in_a_row
        if job.task:
            self._in_a_row[job.task] += 1
            if self._in_a_row[job.task] >= _FAILURES_OF_A_HOPELESS_TASK:
                self.hopeless[job.task] = None
        # A policy is told of each failure, and may have a fallback.
        if role == "policy" or job.isolated:
            return None
        streak, worked = self.streaks.setdefault(role, Streak(position)), self._worked[role]
        if known_to_fail or job.task in self._blamed:  # a few bad rows are no outage
            return None
        streak.tasks += filter(None, [job.task])
        if job.rejected:
            streak.rejected += not worked or job.artifact in worked
        else:
            streak.unanswered += 1
        down = streak.unanswered >= _UNANSWERED_IN_A_ROW or streak.rejected >= _REJECTED_IN_A_ROW
        return cause if down else None
