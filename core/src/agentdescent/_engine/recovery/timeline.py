"""What a run of format 1 did, in order. A time is a place in that order."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from agentdescent._contracts.edits import apply_ops
from agentdescent._contracts.results import Decision, Version
from agentdescent._store.history import Record
from agentdescent._store.journal import Journal
from agentdescent._store.records import ReplyRecord, RolloutRecord

_REJECTIONS = (
    "it did not help the tasks that it was written for",
    "another edit changed the same text first",
)


class Timeline:
    def __init__(
        self, journal: Journal, entries: Iterable[Sequence[Any]], records: Iterable[Record]
    ) -> None:
        places: dict[str, int] = {}
        calls: dict[str, int] = {}
        # In rounds an answer is heard in the order of asking, and stored in the order of arrival.
        for place, (kind, *fields) in enumerate(entries):
            if kind == "heard" and fields[0] not in calls:
                places[fields[0]], calls[fields[0]] = place, fields[1][0] if fields[1] else 0
            elif kind in ("rollout", "reply"):
                places.setdefault(fields[0].key, place)
        keys = sorted(journal.answers, key=places.__getitem__)
        self.rollouts: dict[int, RolloutRecord] = {}
        self.replies: dict[int, ReplyRecord] = {}
        self.of_task: defaultdict[str, list[int]] = defaultdict(list)
        self.of_artifact: dict[str, list[int]] = {}
        for time, answer in enumerate(map(journal.answers.__getitem__, keys)):
            if isinstance(answer, RolloutRecord):
                self.rollouts[time] = answer
                self.of_task[answer.task].append(time)
                self.of_artifact.setdefault(answer.artifact, []).append(time)
            elif not answer.problem:
                self.replies[time] = answer
        self.length = len(keys)
        self.commits: list[dict[str, str]] = []
        """The state of each version."""
        self.drops: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        """The times between which an edit was dropped, by the decision's quotation of it."""
        self.rejected: set[str] = set()
        """The quotations of the edits that were turned down before they joined the working set."""
        self._read(records, [*accumulate(calls.get(key, 1) for key in keys)])

    def reward(self, time: int) -> float:
        return self.rollouts[time].reward or 0.0

    def _read(self, records: Iterable[Record], calls: list[int]) -> None:
        before = now = 0
        state: dict[str, str] = {}
        for record in records:
            if isinstance(record, Version):
                if record.branch == "dev":
                    self.commits.append(state := apply_ops(state, record.ops))
                continue
            if (time := bisect_left(calls, record.calls)) > now:
                before, now = now, time
            if isinstance(record, Decision) and record.category.startswith("edit-"):
                why, _, quoted = record.reason.partition(": ")
                if why in _REJECTIONS:
                    self.rejected.add(quoted)
                else:
                    self.drops[quoted].append((before, now))


def quotation(ops: dict[str, Any]) -> str:
    """An edit, as a decision of release 0.1.0 names it."""
    text = "; ".join(f"delete {key}" if new is None else str(new) for key, new in ops.items())
    return repr(text if len(text) <= 120 else f"{text[:117]}...")
