"""A row as a task."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

from attrs import frozen

from agentdescent import ConfigError, Task
from agentdescent.chat import read_messages, read_tools
from agentdescent_data._chat import (
    Chat,
    Json,
    chat_of,
    holds_objects,
    images_in,
    list_in,
    messages_in,
    take_answer,
)
from agentdescent_data._table import Cells, fold, rows_of


@frozen(kw_only=True)
class Columns:
    """Which of a file's columns holds each part of a task."""

    inputs: Sequence[str]
    expected: str | None
    history: str | None
    images: str | None
    tools: str | None
    system: str | None
    chat: str | None
    """The input in which a list of objects is a chat."""
    shared_tools: Sequence[Json]
    folder: Path
    group: str | None

    @property
    def are_plain(self) -> bool:
        """Whether no task has a history, images or tools."""
        named = (self.history, self.images, self.tools, self.system, self.chat)
        return not (any(named) or self.shared_tools)

    def plain_tasks(self, ids: list[str], cells: Cells, beside: dict[str, list[str]]) -> list[Task]:
        """What `task` gives for each row, made a column at a time."""
        inputs = {name: cells.columns[name] for name in self.inputs}
        first, *more = inputs.values()
        prompts = [*map(_prompt, rows_of(inputs))] if more else first
        # Rows that have one label share one text, which saves memory and later passes' time.
        answers = repeat(None) if self.expected is None else _shared(cells.columns[self.expected])
        fields: tuple[Any, ...] = ids, prompts, rows_of(inputs | beside), answers
        if self.group is None:
            return [*map(Task, *fields)]
        groups = map(_group, cells.columns[self.group])
        return [Task(*own, group=group) for group, *own in zip(groups, *fields, strict=False)]

    def may_lack_values(self, cells: Cells) -> bool:
        needed = [self.inputs[0]] if self.expected is None else [self.inputs[0], self.expected]
        return not all(all(map(str.strip, cells.columns[name])) for name in needed)

    def task(
        self, name: str, row: dict[str, str], beside: dict[str, str]
    ) -> tuple[Task, list[Json] | None]:
        """The task, and the calls in the message that ends its chat, if that is its answer."""
        meta = {column: row[column] for column in self.inputs}
        answer = None if self.expected is None else row[self.expected]
        chat, calls, history = Chat([], "", []), None, []
        if self.system and row[self.system].strip():
            with _in(self.system):
                history += read_messages([{"role": "system", "content": _blocks(row[self.system])}])
        if self.history:
            with _in(self.history):
                history += read_messages(messages_in(row[self.history]), self.folder)
        if (column := self.chat) and holds_objects(row[column]):
            with _in(column):
                messages = messages_in(row[column])
                if last := take_answer(messages):
                    answer, calls = self._answer(*last)
                chat = chat_of(messages, self.folder)
            meta[column] = chat.prompt
        history, images, tools = history + chat.history, chat.images, self.shared_tools
        if self.images:
            with _in(self.images):
                images = images + images_in(row[self.images], self.folder)
        if self.tools:
            with _in(self.tools):
                tools = read_tools(list_in(row[self.tools], "tools"))
        if not (images or (history and history[-1]["role"] in ("user", "tool"))):
            _require_any(row, self.inputs)
        if self.expected is not None:
            _require_any(row, [self.expected])
        context: dict[str, Any] = {"history": history, "images": images, "tools": tools}
        group = self.group and _group(row[self.group])
        return Task(name, _prompt(meta), meta | beside, answer, group=group, **context), calls

    def _answer(self, text: str, calls: list[Json]) -> tuple[str, list[Json]]:
        if self.expected is not None:
            raise ConfigError(
                f"the messages end with the assistant's answer, and {self.expected!r} has one "
                "too; remove that message, or leave `expected` out"
            )
        return json.dumps({"tool_calls": calls}, ensure_ascii=False) if calls else text, calls


@contextmanager
def _in(column: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"in {column!r}, {error}") from error.__cause__


def _blocks(cell: str) -> Any:
    """Anthropic's `system` is text, or a list of blocks of it."""
    return list_in(cell, "parts") if cell.startswith("[{") else cell


def _require_any(row: dict[str, str], columns: Sequence[str]) -> None:
    if not any(row[column].strip() for column in columns):
        raise ConfigError(
            f"there is nothing in {' or '.join(map(repr, columns))}; fill it in, or remove the row"
        )


def _prompt(values: dict[str, str]) -> str:
    if len(values) == 1:
        return next(iter(values.values()))
    return "\n".join(f"{name}: {value}" for name, value in values.items())


def _group(cell: str) -> str | None:
    return fold(cell) or None


def _shared(cells: list[str]) -> Iterator[str]:
    first: dict[str, str] = {}
    return map(first.setdefault, cells, cells)
