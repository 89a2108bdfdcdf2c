"""Tells which tasks ask the same, but for letter case and spacing."""

from __future__ import annotations

from agentdescent._contracts.encoding import content_digest, is_json
from agentdescent._contracts.errors import ConfigError
from agentdescent._contracts.tasks import Task
from agentdescent._engine.contents import Contents


def without(contents: Contents, tasks: list[Task], others: list[Task]) -> list[Task]:
    """The tasks that share neither their text nor their group with one of the others."""
    taken = {text_of(contents, task) for task in others}
    prompts, groups = {text[0] for text in taken}, {task.group for task in others} - {None}

    def is_taken(task: Task) -> bool:
        # Most tasks differ in their words, which are much quicker to compare than the rest.
        if type(task.prompt) is str and " ".join(task.prompt.casefold().split()) not in prompts:
            return False
        return text_of(contents, task) in taken

    return [task for task in tasks if task.group not in groups and not is_taken(task)]


def text_of(contents: Contents, task: Task) -> tuple[str, str, str]:
    """What the solver is given: the prompt, the other inputs, and the history, images and tools."""
    extra = {name: value for name, value in task.inputs.items() if not _is_prompt(value, task)}
    try:
        columns = content_digest(extra, contents) if extra else ""
        return _folded(task.prompt, contents), columns, task.context_key
    except RecursionError:
        raise ConfigError(f"task {task.id!r} contains itself, so it cannot be stored") from None


def _folded(prompt: object, contents: Contents) -> str:
    """Text, turns and fields go by their words, and anything else, such as an image, by content."""
    return (
        " ".join(str(prompt).casefold().split())
        if is_json(prompt)
        else content_digest(prompt, contents)
    )


def _is_prompt(value: object, task: Task) -> bool:
    return isinstance(value, str) and isinstance(task.prompt, str) and value == task.prompt
