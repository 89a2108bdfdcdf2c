"""Turns annotations into inputs, where a prompt asks for them by name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from attrs import evolve

from agentdescent._contracts.tasks import Annotation, Task


def annotation_names(tasks: Iterable[Task]) -> set[str]:
    one_of_each = {tuple(task.meta): task.meta for task in tasks if task.meta}
    return {
        name
        for meta in one_of_each.values()
        for name, value in meta.items()
        if isinstance(value, Annotation)
    }


def columns_for(names: Iterable[str], columns: set[str]) -> dict[str, str]:
    """The column that each name means, in any letter case. `input` always means the prompt."""
    spellings = {column.casefold(): column for column in sorted(columns)}
    spellings |= {column: column for column in columns}
    found = {name: spellings.get(name) or spellings.get(name.casefold()) for name in names}
    return {name: column for name, column in found.items() if column and name != "input"}


def as_inputs(tasks: Sequence[Task], names: Iterable[str]) -> list[Task]:
    """The tasks, with each annotation that has one of these names as an input of that name."""
    columns = columns_for(names, annotation_names(tasks))

    def promoted(task: Task) -> Task:
        values = {
            name: str(task.meta[column])
            for name, column in columns.items()
            if isinstance(task.meta.get(column), Annotation) and name not in task.inputs
        }
        return evolve(task, meta={**task.meta, **values}) if values else task

    return [*map(promoted, tasks)] if columns else list(tasks)
