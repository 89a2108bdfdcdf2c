"""A file's rows as tasks."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from agentdescent import ConfigError, Task
from agentdescent.columns import Annotation
from agentdescent_data._chat import Json, holds_messages, names_a_file, shared_tools
from agentdescent_data._limits import in_bulk
from agentdescent_data._reading import Source, name_of, names_in, path_of, read_cells
from agentdescent_data._rows import Columns
from agentdescent_data._table import Cells, fold


@in_bulk()
def read_tasks(
    path: Source,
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
    group: str | None = None,
    variables: str | Sequence[str] = (),
) -> list[Task]:
    """Read one task from each row of a file that `read_table` can read.

    Every column that is not named here is in `meta`, as an `agentdescent.columns.Annotation`.

    Args:
        path: The file, or a pandas `DataFrame`.
        input: The column that is the task's prompt. Several make a prompt of `column: value`
            lines. Each is also in `meta`, where it fills the placeholder of its name.
        expected: The column that holds the right answer. It is never in `meta`. A list or an
            object is kept as JSON text.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook.
        prefix: Ids are `PREFIX-1`, `PREFIX-2` and so on. The default is the file's stem,
            or `row` for a data frame.
        history: The column of earlier messages. It may be the input's, if that has the whole chat.
        images: The column of images: paths from the file's folder, data URLs or http URLs.
        tools: The column of tools on offer, or those of every row, as a `.json` file or a list.
        chat: Whether an input that is a list of messages is read as a chat, and not as text. By
            default it is if `history`, `images` or `tools` is given, and otherwise it is warned of.
        group: The column by which rows stay together in every split, such as a customer's id.
        variables: Columns that a solver is given in `meta`, and that are not put in the prompt.

    Raises:
        ConfigError: As `read_table` does, for a row with no input or no answer, and for a bad
            message, image or tool.
    """
    inputs = names_in(input)
    if not inputs:
        raise ConfigError("`input` must name at least one column")
    given = [*inputs, *names_in(variables)]
    if expected is not None and fold(expected) in map(fold, given):
        raise ConfigError(f"{expected!r} is both input and expected, which gives the answer away")
    if chat is None and (history, images, tools) != (None, None, None):
        chat = True
    whole = [name for name in inputs if history is not None and fold(name) == fold(history)]
    history = None if whole else history
    own_tools = tools if isinstance(tools, str) and not names_a_file(tools) else None
    named = [*given, *(n for n in (expected, history, images, own_tools) if n is not None)]
    cells = read_cells(path, encoding, sheet, named if group is None else [*named, group])
    file, where = path_of(path), name_of(path)
    for name in given:
        if _lies_in(expected, name) and cells.columns[name][0].startswith(("{", "[")):
            raise ConfigError(f"the input {name!r} holds {expected!r}, which gives the answer away")
    chat_column = whole[0] if whole else _chat_column(where, cells, inputs, chat)
    # A row that is a whole request has its system text and its tools beside its messages.
    request = {fold(name): name for name in cells.columns if chat_column and name not in named}
    columns = Columns(
        inputs=inputs,
        expected=expected,
        history=history,
        images=images,
        tools=request.get("tools") if tools is None else own_tools,
        system=request.get("system"),
        chat=chat_column,
        shared_tools=[] if tools is None or own_tools else shared_tools(tools),
        folder=file.parent if file else Path(),
        group=group,
    )
    stem = prefix if prefix is not None else file.stem if file else "row"
    ids = [f"{stem}-{n}" for n in range(1, len(cells.row_numbers) + 1)]
    beside = {name: cells.columns[name] for name in given[len(inputs) :] if name not in inputs}
    beside |= _annotations(cells, [*named, columns.tools, columns.system], expected)
    if columns.are_plain and not columns.may_lack_values(cells):
        return columns.plain_tasks(ids, cells, beside)
    read: list[tuple[Task, list[Json] | None]] = []
    for index, row in enumerate(cells.as_table().rows):
        try:
            read.append(columns.task(ids[index], row, {n: c[index] for n, c in beside.items()}))
        except ConfigError as error:
            number = cells.row_numbers[index]
            raise ConfigError(f"{where}: row {number}: {error}") from error.__cause__
    expects_calls = any(calls for _, calls in read)
    return [_no_call(task) if expects_calls and calls == [] else task for task, calls in read]


def _annotations(
    cells: Cells, used: Sequence[str | None], expected: str | None
) -> dict[str, list[str]]:
    """The other columns, less any that holds the answer, as `answers` holds `answers.text`."""
    taken = {fold(name) for name in used if name}
    return {
        name: [*map(Annotation, column)]
        for name, column in cells.columns.items()
        if fold(name) not in taken and not _lies_in(expected, name)
    }


def _lies_in(path: str | None, column: str) -> bool:
    return fold(path or "").startswith(f"{fold(column)}.")


def _chat_column(where: str, cells: Cells, inputs: list[str], chat: bool | None) -> str | None:
    if chat is False:
        return None
    found = [name for name in inputs if any(map(holds_messages, cells.columns[name]))]
    if found and chat is None:  # a program written before chats were read parses the text itself
        warnings.warn(
            f"{where}: {found[0]!r} holds chat messages, which are passed on as JSON text. To read "
            f'them as a chat, set history = "{found[0]}"',
            stacklevel=4,
        )
        return None
    if len(found) > 1:
        raise ConfigError(
            f"{where}: {found[0]!r} and {found[1]!r} both hold messages; keep one as input"
        )
    return found[0] if found else None


def _no_call(task: Task) -> Task:
    """Among answers that are calls, one in words also says that no call is expected."""
    answer = {"text": task.expected, "tool_calls": []}
    return evolve(task, expected=json.dumps(answer, ensure_ascii=False))
