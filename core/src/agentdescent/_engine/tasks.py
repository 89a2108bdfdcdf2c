"""Knows each task by a digest of its content."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from agentdescent._contracts.encoding import content_digest, plain
from agentdescent._contracts.errors import ConfigError, ContractError
from agentdescent._contracts.tasks import Task
from agentdescent._store.journal import Journal
from agentdescent._store.records import TaskRecord


def digest_of(task: Task, digest: Callable[[Any], str] = content_digest) -> str:
    try:
        return digest([task.id, task.prompt, task.meta, task.expected])
    except RecursionError:
        raise ConfigError(f"task {task.id!r} contains itself, so it cannot be stored") from None


class TaskIndex:
    """Digests each task once."""

    def __init__(self) -> None:
        self.by_digest: dict[str, Task] = {}
        self._seen: dict[int, tuple[Task, str]] = {}  # holding the task keeps its id its own

    def digest(self, task: Task) -> str:
        seen = self._seen.get(id(task))
        if seen is None:
            if not isinstance(task, Task):
                raise ContractError(f"only a Task can be run, not {task!r}")
            seen = self._seen[id(task)] = task, digest_of(task)
            self.by_digest.setdefault(seen[1], task)
        return seen[1]

    def store(self, journal: Journal, task: Task, split: str = "") -> None:
        if (digest := self.digest(task)) not in journal.tasks:
            content = map(plain, (task.id, task.prompt, task.meta, task.expected))
            journal.save("task", TaskRecord._make((digest, *content, split, "")))
