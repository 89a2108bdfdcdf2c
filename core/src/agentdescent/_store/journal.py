"""The append-only log of paid work, and what a later process learns from it.

Each entry is a list that begins with its kind:

- `sent` and `used`: the bill, as `Account.book` reads it;
- `result, key, answer`: a finished job, and `reply, key, request, value`: one request of a job;
- `heard` and `limits`: the tape, which is all that the search learned, in its order;
- `forget, keys`: results that came from an outage, with the tape from the first of them on;
- `restart, records`: the tape is void, and the search goes on from that many stored records;
- `clock, seconds`: the time spent so far.
"""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from typing import Any

from agentdescent._store.database import Database


class Journal:
    def __init__(self, database: Database) -> None:
        self.bill: list[list[Any]] = []
        self.results: dict[str, list[Any]] = {}
        self.replies: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.tape: list[list[Any]] = []
        self.seconds = 0.0
        self.restarts = 0
        self.base_records = 0
        self._database = database
        self._unwritten: deque[list[Any]] = deque()
        self._lock = threading.Lock()
        self.add = self._unwritten.append
        for entry in database.read("journal"):
            self._learn(entry)

    def flush(self) -> None:
        """Make every entry added so far durable."""
        with self._lock:
            if count := len(self._unwritten):
                self._database.append("journal", [self._unwritten.popleft() for _ in range(count)])

    def _learn(self, entry: list[Any]) -> None:
        match entry:
            case ["result", key, answer]:
                self.results[key] = answer
                self.replies.pop(key, None)
            case ["heard" | "limits", *_]:
                self.tape.append(entry)
            case ["sent" | "used", *_]:
                self.bill.append(entry)
            case ["reply", key, request, value]:
                self.replies[key][request] = value
            case ["clock", seconds]:
                self.seconds = seconds
            case ["forget", keys]:
                self._forget(set(keys))
            case ["restart", records]:
                self.tape, self.base_records = [], records
                self.restarts += 1

    def _forget(self, keys: set[str]) -> None:
        for key in keys:
            self.results.pop(key, None)
        for index, entry in enumerate(self.tape):
            if entry[0] == "heard" and entry[1] in keys:
                del self.tape[index:]
                break
