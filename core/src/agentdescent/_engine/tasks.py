"""Knows each task by a digest of its content."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from agentdescent._contracts.encoding import content_digest, plain, printed
from agentdescent._contracts.errors import ConfigError, ContractError
from agentdescent._contracts.tasks import Task, context_of
from agentdescent._engine.contents import Contents
from agentdescent._store.codec import unstructure
from agentdescent._store.journal import Journal
from agentdescent._store.records import TaskRecord


def digest_of(task: Task, objects: Callable[[Any], str] = printed) -> str:
    """By default an object in the task goes by how it prints, as it did in format 1."""
    content = [task.id, task.prompt, task.inputs, task.expected]
    if context := context_of(task):  # an image goes by its bytes, wherever its file now lies
        content.append(plain(context, lambda image: image.digest))
    try:
        return content_digest(content, objects)
    except RecursionError:
        raise ConfigError(f"task {task.id!r} contains itself, so it cannot be stored") from None


class TaskIndex:
    """Digests each task once."""

    def __init__(self) -> None:
        self.by_digest: dict[str, Task] = {}
        self._lasting, self._whole = Contents(lasting=True), Contents()
        self._seen: dict[int, tuple[Task, str]] = {}  # holding the task keeps its id its own

    def digest(self, task: Task) -> str:
        seen = self._seen.get(id(task))
        if seen is None:
            if not isinstance(task, Task):
                raise ContractError(f"only a Task can be run, not {task!r}")
            digest = digest_of(task, self._lasting)
            twin = self.by_digest.setdefault(digest, task)
            if twin is not task and (whole := digest_of(task, self._whole)) != digest_of(
                twin, self._whole
            ):
                self.by_digest.setdefault(digest := whole, task)
            seen = self._seen[id(task)] = task, digest
        return seen[1]

    def store(self, journal: Journal, task: Task, split: str = "") -> None:
        if (digest := self.digest(task)) not in journal.tasks:
            content = map(plain, (task.id, task.prompt, task.inputs, task.expected))
            context = unstructure(context_of(task)) or None
            record = TaskRecord._make((digest, *content, split, task.group or "", context))
            # A plain task's entry has no trace of the last field.
            journal.add(("task", record if context else record[:-1]))
            journal.tasks[digest] = record
