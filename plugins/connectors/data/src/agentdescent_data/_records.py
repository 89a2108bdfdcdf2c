"""Rows that are objects, as in JSON, Parquet and data frames, and the paths into them."""

from __future__ import annotations

import base64
import json
import math
from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import chain
from typing import Any, Self

from agentdescent import ConfigError, nearest_choice
from agentdescent_data._table import Cells, fold, locate

Record = dict[str, Any]


class Number(float):
    """A number that remembers its spelling, so that `1.10` does not become `1.1`."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def cells_of(records: list[Record], numbers: list[int], wanted: Sequence[str]) -> Cells:
    """A wanted name that is no column may be a path into one, such as `answers.text`."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for key in dict.fromkeys(chain.from_iterable(records)):
        spellings[fold(key)].append(key)
    if not spellings:
        raise ConfigError("there are no rows of data")

    def values(name: str) -> list[Any]:
        if len(keys := spellings[fold(name)]) == 1:
            return [record.get(keys[0]) for record in records]
        return [_member(n, record, name, keys) for n, record in zip(numbers, records, strict=True)]

    roots = {name: root for name in wanted if (root := root_of(name, spellings))}
    plain = [name for name in wanted if name not in roots]
    names = locate([keys[0].strip() for keys in spellings.values()], plain)
    columns = {name: values(name) for name in names}
    columns |= {path: _nested(values(root), root, path) for path, root in roots.items()}
    texts = {
        name: [value if type(value) is str else text_of(value) for value in column]
        for name, column in columns.items()
    }
    return Cells(texts, numbers)


def root_of(path: str, folded_names: Container[str]) -> str | None:
    """The column that a dotted name leads into, unless the name is itself a column's."""
    root = path
    while fold(root) not in folded_names:
        root, dot, _ = root.rpartition(".")
        if not dot:
            return None
    return None if root == path else root


def _member(number: int, record: Record, name: str, spellings: list[str]) -> Any:
    keys = [name] if name in record else [key for key in spellings if key in record]
    if len(keys) > 1:
        raise ConfigError(f"row {number}: {keys[0]!r} and {keys[1]!r} could each be {name!r}")
    return record[keys[0]] if keys else None


def _nested(values: list[Any], root: str, path: str) -> list[Any]:
    for step in path[len(root) + 1 :].split("."):
        inner = [_step(value, step) for value in values]
        if all(value is None for value in inner):
            objects = chain.from_iterable(v if isinstance(v, list) else [v] for v in values[:100])
            keys = {key for each in objects if isinstance(each, dict) for key in each}
            advice = f"; {nearest_choice(step, keys)}" if keys - {step} else ""
            raise ConfigError(f"there is no column {path!r}: no {root!r} has {step!r}{advice}")
        values, root = inner, f"{root}.{step}"
    return values


def _step(value: Any, step: str) -> Any:
    """In a list, a number picks one item, and a name picks that member of every item."""
    if isinstance(value, str) and value.startswith(("{", "[")):  # some exports nest JSON as text
        with suppress(RecursionError, ValueError):
            value = json.loads(value, parse_float=Number)
    if isinstance(value, dict):
        if step in value:
            return value[step]
        return next((item for key, item in value.items() if fold(str(key)) == fold(step)), None)
    if not isinstance(value, list):
        return None
    if step.isdecimal():
        return value[int(step)] if int(step) < len(value) else None
    found = [member for item in value if (member := _step(item, step)) is not None]
    return found if found or not value else None


def text_of(value: Any) -> str:
    """A missing value is empty, and a list or an object is JSON text."""
    if isinstance(value, Number):
        return value.text
    if (value := as_json(value)) is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def as_json(value: Any) -> Any:
    """A value of any library as JSON data, with `None` for NaN."""
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
        return f"data:;base64,{base64.b64encode(value).decode()}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return as_json(value.tolist()) if hasattr(value, "tolist") else str(value)
