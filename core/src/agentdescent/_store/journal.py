"""The append-only log of a run's paid work, and what a later process learns from it.

Each entry is a list that begins with its kind. Most are `[kind, record]`, for the facts in
`records`, or belong to the `bill`. The rest serve the replay, and may be thrown away:

- `heard`, `decided` and `limits` are its steps, which `ReplayLog` describes;
- `limit, position`: the search first met a limit after this many steps;
- `rewind, position, keys, tasks`: the steps from there on are void. So are the answers with those
  keys, which came from an outage. Those tasks stopped the run;
- `restart, records, state`: every step is void, and the search goes on from that many records of
  its history, with this state as its best;
- `reuse, state, stands, judge_again`: all before this came from an earlier run, whose best had this
  state. Unless that still `stands`, it must be checked against the seed;
- `clock, seconds`: the time spent so far.
"""

from __future__ import annotations

import sys
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

from agentdescent._store.artifacts import ArtifactTable
from agentdescent._store.bill import BILL_KINDS, Bill
from agentdescent._store.database import Database
from agentdescent._store.records import (
    KINDS,
    Answer,
    ParsedRecord,
    ReplyRecord,
    RequestRecord,
    RolloutRecord,
    RowRecord,
    TaskRecord,
)


class Journal:
    """`add` queues an entry as it is, and `save` also takes it in. `flush` makes both durable."""

    def __init__(self, database: Database, entries: Iterable[Sequence[Any]] | None = None) -> None:
        self._database = database
        self._unwritten: deque[Sequence[Any]] = deque()
        self._lock = threading.Lock()
        self.add = self._unwritten.append

        self.bill = Bill()
        self.seconds = 0.0
        self.tasks: dict[str, TaskRecord] = {}
        self.rows: dict[str, RowRecord] = {}
        self.artifacts = ArtifactTable(self.add)
        self.scorers: dict[str, Any] = {}
        self.answers: dict[str, Answer] = {}
        self.unfinished: dict[str, RolloutRecord] = {}
        self.parts: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.requests: dict[str, RequestRecord] = {}
        self._recovered_requests: dict[str, RequestRecord] = {}
        self.edits: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self.parsed: dict[str, ParsedRecord] = {}

        self.steps: list[Sequence[Any]] = []
        self.first_limit: int | None = None
        self.slots: dict[str, str] = {}
        """The key of the request that was made in each slot since the last restart."""
        self.blamed: dict[str, int] = {}
        """The tasks that have stopped the run, each with the step from which that counts."""
        self.restarts = 0
        self.base_records = 0
        self.base_state: dict[str, str] | None = None
        self.inherited: dict[str, Answer] = {}
        """The answers stored before the last restart, which the search knows from its start."""
        self.inherited_edits: dict[str, list[dict[str, Any]]] = {}
        self.state_to_check: dict[str, str] | None = None
        self.to_rescore: list[RolloutRecord] = []
        self.judge_again = False
        """Whether the inherited edits were judged under another solver or scorer."""

        for entry in database.read("journal") if entries is None else entries:
            self._load(entry)

    def save(self, kind: str, record: Any) -> None:
        self.add((kind, record))
        self._take(kind, record)

    def save_answer(self, key: str, answer: Answer) -> None:
        self.add(("reply" if type(answer) is ReplyRecord else "rollout", answer))
        self.answers[key] = answer
        self.unfinished.pop(key, None)

    def rewind(self, position: int, keys: Sequence[str] = (), tasks: Sequence[str] = ()) -> None:
        self.add(entry := ["rewind", position, keys, tasks])
        self._load(entry)

    def forget(self, keys: Sequence[str], tasks: Sequence[str] = ()) -> None:
        """As `rewind`, for answers and tasks that are in no step."""
        self.rewind(sys.maxsize, keys, tasks)

    def reuse(self, state: dict[str, str] | None, stands: bool, judge_again: bool) -> None:
        self.add(entry := ["reuse", state, stands, judge_again])
        self._load(entry)

    def adopt_recovered(self) -> None:
        """Take in what was recovered from format 1. It waits, since a replay would tell more."""
        for fingerprint, artifact in self.artifacts.recovered.items():
            self.artifacts.records.setdefault(fingerprint, artifact)
        for key, request in self._recovered_requests.items():
            self.requests.setdefault(key, request)

    def flush(self) -> None:
        with self._lock:
            if count := len(self._unwritten):
                self._database.append("journal", [self._unwritten.popleft() for _ in range(count)])

    def _load(self, entry: Sequence[Any]) -> None:
        kind = entry[0]
        if kind in BILL_KINDS:
            self.bill.add(entry)
        elif kind in KINDS:
            self._take(kind, KINDS[kind](*entry[1]))
        elif kind in ("heard", "decided", "limits"):
            self.steps.append(entry)
        elif kind == "clock":
            self.seconds = entry[1]
        elif kind == "limit":
            self.first_limit = entry[1]
        elif kind == "rewind":
            self._rewind(*entry[1:])
        elif kind == "restart":
            self._restart(*entry[1:])
        elif kind == "reuse":
            self._reuse(*entry[1:])

    def _take(self, kind: str, record: Any) -> None:
        if kind == "rollout" and not record.finished:
            self.unfinished[record.key] = record
        elif kind in ("rollout", "reply"):
            self.answers[key := record.key] = record
            self.unfinished.pop(key, None)
            self.parts.pop(key, None)
        elif kind in ("text", "artifact", "recovered-artifact"):
            self.artifacts.load(kind, record)
        elif kind == "recovered-request":
            self._recovered_requests[record.key] = record
        elif kind == "request":
            self.requests[record.key], self.slots[record.slot] = record, record.key
        elif kind == "edit":
            self.edits[record.key].append(record.ops)
        elif kind == "parsed":
            self.parsed[record.key] = record
        elif kind == "part":
            self.parts[record.key][record.request] = record.value
        elif kind == "row":
            self.rows[record.digest] = record
        elif kind == "task":
            self.tasks[record.digest] = record
        else:
            self.scorers[record.name] = record.identity

    def _rewind(self, position: int, keys: Sequence[str], tasks: Sequence[str]) -> None:
        del self.steps[position:]
        for key in keys:
            self.answers.pop(key, None)
            self.inherited.pop(key, None)
            self.parsed.pop(key, None)
        if self.first_limit is not None and self.first_limit >= position:
            self.first_limit = None
        blamed = dict.fromkeys(tasks, position) | self.blamed
        self.blamed = {task: min(since, position) for task, since in blamed.items()}

    def _restart(self, records: int, state: dict[str, str] | None) -> None:
        self._rewind(0, (), ())
        self.restarts += 1
        self.base_records = records
        if state is not None:
            self.base_state, self.state_to_check, self.judge_again = state, None, False
        self._inherit()

    def _reuse(self, state: dict[str, str] | None, stands: bool, judge_again: bool) -> None:
        self.base_state, self.state_to_check = (state, None) if stands else (None, state)
        self.to_rescore, self.judge_again = list(self.unfinished.values()), judge_again
        self._inherit()

    def _inherit(self) -> None:
        self.slots = {}
        self.adopt_recovered()
        # A rollout whose artifact is unknown, as some of format 1 are, is only a cache.
        self.inherited = {
            key: answer
            for key, answer in self.answers.items()
            if isinstance(answer, ReplyRecord) or answer.artifact in self.artifacts.records
        }
        self.inherited_edits = {key: list(edits) for key, edits in self.edits.items()}
