"""The samples that a caller may give a seat's checks, and their defaults."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from agentdescent._contracts.errors import ConfigError, nearest_choice
from agentdescent._contracts.tasks import Task
from agentdescent.testing._check import Subject
from agentdescent.testing._world import make_tasks

_OPTIONS = {
    "strategy": ("proposals", "initial_state", "tasks"),
    "scorer": ("tasks", "outputs", "model"),
    "model": ("tasks", "initial_state"),
    "artifact": ("tasks",),
    "verifier": ("artifact", "tasks"),
}
_LISTS = {"proposals": str, "tasks": Task, "outputs": object}
# A strategy is checked in a run, which needs four tasks. The other seats may pay for each task.
_TASKS_IN_A_RUN, _TASKS_OTHERWISE = 4, 2


def check_options(seat: str, options: Mapping[str, Any]) -> None:
    """Raise `ConfigError` for an option that the seat's checks would ignore or cannot use."""
    known = _OPTIONS.get(seat, ())
    if options and not known:
        raise ConfigError(f"the {seat} checks take no options; remove {', '.join(options)}")
    for name, value in options.items():
        if name not in known:
            hint = nearest_choice(name, known)
            raise ConfigError(f"the {seat} checks have no option {name!r}; {hint}")
        if (kind := _LISTS.get(name)) and not _is_list_of(kind, value):
            raise ConfigError(f"{name} must be a list of at least one {kind.__name__}")
    count = len(_tasks(seat, options))
    if seat == "strategy" and count < _TASKS_IN_A_RUN:
        raise ConfigError(f"a strategy is checked in a run, which needs {_TASKS_IN_A_RUN} tasks")
    if "outputs" in options and len(options["outputs"]) != count:
        raise ConfigError(f"outputs must hold one output for each of the {count} tasks")


def tasks_of(subject: Subject) -> list[Task]:
    return _tasks(subject.seat, subject.options)


def bare_task() -> Task:
    """A task with no expected answer and no metadata, which many subjects cannot use."""
    return Task("bare", "A question with no answer")


def _tasks(seat: str, options: Mapping[str, Any]) -> list[Task]:
    count = _TASKS_IN_A_RUN if seat == "strategy" else _TASKS_OTHERWISE
    return list(options.get("tasks") or make_tasks(count))


def _is_list_of(kind: type, value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    return bool(value) and all(isinstance(item, kind) for item in value)
