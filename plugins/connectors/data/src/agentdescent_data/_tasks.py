"""Rows as tasks, and a fair split of them."""

from __future__ import annotations

import json
import os
import random
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from attrs import evolve

from agentdescent import ConfigError, Task
from agentdescent_data._chat import Json, holds_messages, names_a_file, shared_tools
from agentdescent_data._reading import read_table
from agentdescent_data._rows import Columns
from agentdescent_data._table import Table, fold


def read_tasks(
    path: str | os.PathLike[str],
    *,
    input: str | Sequence[str],
    expected: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    prefix: str | None = None,
    history: str | None = None,
    images: str | None = None,
    tools: str | os.PathLike[str] | Sequence[Any] | None = None,
    chat: bool | None = None,
) -> list[Task]:
    """Read one task from each row of a file that `read_table` can read.

    Args:
        path: The file.
        input: The column that is the task's prompt. Several make a prompt of `column: value`
            lines. Each is also in `meta`, where it fills the placeholder of its name.
        expected: The column that holds the right answer. It is never in `meta`.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook.
        prefix: Ids are `PREFIX-1`, `PREFIX-2` and so on. The default is the file's stem.
        history: The column of earlier messages. It may be the input's, if that has the whole chat.
        images: The column of images: paths from the file's folder, data URLs or http URLs.
        tools: The column of tools on offer, or those of every row, as a `.json` file or a list.
        chat: Whether an input that is a list of messages is read as a chat, and not as text. By
            default it is if `history`, `images` or `tools` is given, and otherwise it is warned of.

    Raises:
        ConfigError: As `read_table` does, for a row with no input or no answer, and for a bad
            message, image or tool.
    """
    inputs = [input] if isinstance(input, str) else list(input)
    if not inputs:
        raise ConfigError("`input` must name at least one column")
    if expected is not None and fold(expected) in map(fold, inputs):
        raise ConfigError(f"{expected!r} is both input and expected, which gives the answer away")
    if chat is None and (history, images, tools) != (None, None, None):
        chat = True
    whole = [name for name in inputs if history is not None and fold(name) == fold(history)]
    history = None if whole else history
    own_tools = tools if isinstance(tools, str) and not names_a_file(tools) else None
    named = [*inputs, *(n for n in (expected, history, images, own_tools) if n is not None)]
    table = read_table(path, encoding=encoding, sheet=sheet, columns=named)
    chat_column = whole[0] if whole else _chat_column(path, table, inputs, chat)
    # A row that is a whole request has its system text and its tools beside its messages.
    beside = {fold(name): name for name in table.columns if chat_column and name not in named}
    columns = Columns(
        inputs=inputs,
        expected=expected,
        history=history,
        images=images,
        tools=beside.get("tools") if tools is None else own_tools,
        system=beside.get("system"),
        chat=chat_column,
        shared_tools=[] if tools is None or own_tools else shared_tools(tools),
        folder=Path(path).parent,
    )
    stem = Path(path).stem if prefix is None else prefix
    read: list[tuple[Task, list[Json] | None]] = []
    for number, row in zip(table.row_numbers, table.rows, strict=True):
        try:
            read.append(columns.task(f"{stem}-{len(read) + 1}", row))
        except ConfigError as error:
            raise ConfigError(f"{path}: row {number}: {error}") from error.__cause__
    expects_calls = any(calls for _, calls in read)
    return [_no_call(task) if expects_calls and calls == [] else task for task, calls in read]


def _chat_column(path: object, table: Table, inputs: list[str], chat: bool | None) -> str | None:
    if chat is False:
        return None
    found = [name for name in inputs if any(holds_messages(row[name]) for row in table.rows)]
    if found and chat is None:  # a program written before chats were read parses the text itself
        warnings.warn(
            f"{path}: {found[0]!r} holds chat messages, which are passed on as JSON text. To read "
            f'them as a chat, set history = "{found[0]}"',
            stacklevel=3,
        )
        return None
    if len(found) > 1:
        raise ConfigError(
            f"{path}: {found[0]!r} and {found[1]!r} both hold messages; keep one as input"
        )
    return found[0] if found else None


def _no_call(task: Task) -> Task:
    """Among answers that are calls, one in words also says that no call is expected."""
    answer = {"text": task.expected, "tool_calls": []}
    return evolve(task, expected=json.dumps(answer, ensure_ascii=False))


def split_tasks(
    tasks: Sequence[Task], share: float, seed: int = 0
) -> tuple[list[Task], list[Task]]:
    """Take a share of the tasks at random, and return `(rest, taken)`, each shuffled.

    Every label gives its share, whatever the order of the file. Tasks that ask the same, but
    for letter case or spacing, stay together, so neither side has seen the other's.
    """
    if not 0 <= share <= 1:
        raise ConfigError(f"share must be a number from 0 to 1, not {share!r}")
    rng = random.Random(seed)
    copies: dict[tuple[str, str], list[Task]] = defaultdict(list)
    for task in tasks:
        copies[fold(task.prompt), task.context_key].append(task)
    by_label: dict[str, list[list[Task]]] = defaultdict(list)
    for group in rng.sample(list(copies.values()), len(copies)):
        by_label[repr(group[0].expected)].append(group)

    # One running quota across the labels, so that rounding evens out over the rare ones.
    rest: list[Task] = []
    taken: list[Task] = []
    for group in chain.from_iterable(by_label.values()):
        due = share * (len(rest) + len(taken) + len(group)) - len(taken)
        (taken if due >= len(group) / 2 else rest).extend(group)
    rng.shuffle(rest)
    rng.shuffle(taken)
    return rest, taken
