"""JSON and JSON Lines."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from agentdescent import ConfigError
from agentdescent_data._limits import MAX_ROWS, check_row_count
from agentdescent_data._records import Number, Record, cells_of, root_of, text_of
from agentdescent_data._table import Cells, fold

_NOT_SPACE = re.compile(r"\S")


def read_json(text: str, wanted: Sequence[str]) -> Cells:
    values, numbers = _values(text)
    if len(values) == 1:
        values = _unwrap(values[0], wanted)
        numbers = list(range(1, len(values) + 1))
    check_row_count(len(values))
    for number, value in zip(numbers, values, strict=True):
        if type(value) is not dict:
            raise ConfigError(f"row {number}: expected an object, not {text_of(value)[:60]!r}")
    numbers = [number for number, value in zip(numbers, values, strict=True) if value]
    try:
        return cells_of([*filter(None, values)], numbers, wanted)
    except RecursionError:
        raise ConfigError("a value is nested too deeply to be read") from None


def _values(text: str) -> tuple[list[Any], list[int]]:
    """Each JSON value in a text, and the lines on which they begin."""
    decode = json.JSONDecoder(parse_float=Number, object_pairs_hook=_without_repeats).raw_decode
    values: list[Any] = []
    lines: list[int] = []
    start, end, line = 0, 0, 1
    while len(values) <= MAX_ROWS and (found := _NOT_SPACE.search(text, end)):
        line += text.count("\n", start, start := found.start())
        try:
            value, end = decode(text, start)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise ConfigError(f"{where}: this is not JSON ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"from line {line}: {error}") from error
        values.append(value)
        lines.append(line)
    return values, lines


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise ValueError(f"an object gives {key!r} two values")
    return record


def _unwrap(value: Any, wanted: Sequence[str]) -> list[Any]:
    """The records of a lone value: an array's, those of `{"data": [...]}`, or the value itself."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        return [value]
    names = set(map(fold, value))
    if wanted and all(fold(name) in names or root_of(name, names) for name in wanted):
        return _from_columns(value) or [value]
    lists = [key for key, v in value.items() if isinstance(v, list) and v and type(v[0]) is dict]
    if len(lists) > 1:
        raise ConfigError(f"{' and '.join(map(repr, lists))} each hold rows; keep one to a file")
    return list(value[lists[0]]) if lists else _from_columns(value) or [value]


def _from_columns(table: Record) -> list[Record]:
    """The rows of an object of columns, each keyed by row number, as pandas writes by default."""
    rows = next(iter(table.values()), None)
    if not isinstance(rows, dict) or not all(map(str.isdecimal, rows)):
        return []
    if not all(isinstance(c, dict) and c.keys() == rows.keys() for c in table.values()):
        return []
    return [{name: column[row] for name, column in table.items()} for row in rows]
