"""Notices when failures have stopped being the artifact's, so that an outage is never a score."""

from __future__ import annotations

from collections import Counter, defaultdict

from agentdescent._contracts.errors import Unmeasured
from agentdescent._door.failures import CRASH
from agentdescent._door.job import Job

_UNMEASURED_IN_A_ROW = 3
_CRASHED_ROLLOUTS_IN_A_ROW = 24
_CRASHED_PROPOSALS_IN_A_ROW = 4


class OutageWatch:
    def __init__(self) -> None:
        self.suspects: defaultdict[str, list[str]] = defaultdict(list)
        """For each role, the keys of the jobs that have crashed since its last answer."""
        self._worked: set[str | None] = {None}
        self._crashes: Counter[str] = Counter()
        self._unmeasured: Counter[str] = Counter()

    def hear(self, job: Job) -> str | None:
        """The cause, if this job shows that its role is down."""
        role = job.callee.role
        if role == "policy":  # it is told of each failure, and may have a fallback
            return None
        if isinstance(job.error, Unmeasured):
            self._unmeasured[role] += 1
            return str(job.error) if self._unmeasured[role] >= _UNMEASURED_IN_A_ROW else None
        if job.answer is None:
            return None
        self._unmeasured[role] = 0
        if job.answer[2:3] != [CRASH]:
            self._worked.add(job.subject)
            self._crashes[role] = 0
            self.suspects.pop(role, None)
            return None
        self.suspects[role].append(job.key)
        self._crashes[role] += job.subject in self._worked  # a new artifact may just be broken
        limit = _CRASHED_ROLLOUTS_IN_A_ROW if job.subject else _CRASHED_PROPOSALS_IN_A_ROW
        if self._crashes[role] >= limit:
            return f"the {role} raised {limit} times in a row: {job.answer[3]}"
        return None
