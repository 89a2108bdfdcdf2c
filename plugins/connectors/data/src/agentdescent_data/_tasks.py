"""Rows as tasks, and a fair split of them."""

from __future__ import annotations

import os
import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from agentdescent import ConfigError, Task
from agentdescent_data._reading import read_table
from agentdescent_data._table import fold


def read_tasks(
    path: str | os.PathLike[str],
    *,
    input: str | Sequence[str],
    expected: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    prefix: str | None = None,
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

    Raises:
        ConfigError: As `read_table` does, and for a row with no input or no answer.
    """
    inputs = [input] if isinstance(input, str) else list(input)
    if not inputs:
        raise ConfigError("`input` must name at least one column")
    if expected is not None and fold(expected) in map(fold, inputs):
        raise ConfigError(f"{expected!r} is both input and expected, which gives the answer away")
    answers = [] if expected is None else [expected]
    table = read_table(path, encoding=encoding, sheet=sheet, columns=[*inputs, *answers])
    stem = Path(path).stem if prefix is None else prefix
    tasks: list[Task] = []
    for number, row in zip(table.row_numbers, table.rows, strict=True):
        for group in (inputs, answers):
            if group and not any(row[name].strip() for name in group):
                raise ConfigError(
                    f"{path}: row {number}: there is nothing in {' or '.join(map(repr, group))}; "
                    "fill it in, or remove the row"
                )
        meta = {name: row[name] for name in inputs}
        answer = None if expected is None else row[expected]
        tasks.append(Task(f"{stem}-{len(tasks) + 1}", _prompt(meta), meta, answer))
    return tasks


def _prompt(values: dict[str, str]) -> str:
    if len(values) == 1:
        return next(iter(values.values()))
    return "\n".join(f"{name}: {value}" for name, value in values.items())


def split_tasks(
    tasks: Sequence[Task], share: float, seed: int = 0
) -> tuple[list[Task], list[Task]]:
    """Take a share of the tasks at random, and return `(rest, taken)`, each shuffled.

    Every label gives its share, whatever the order of the file. Tasks whose prompts differ only
    in letter case or spacing stay together, so neither side has seen the other's.
    """
    if not 0 <= share <= 1:
        raise ConfigError(f"share must be a number from 0 to 1, not {share!r}")
    rng = random.Random(seed)
    copies: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        copies[fold(task.prompt)].append(task)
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
