"""JSON and JSON Lines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Self

from agentdescent import ConfigError
from agentdescent_data._limits import check_row_count
from agentdescent_data._table import Table, collect, fold, locate

_NOT_SPACE = re.compile(r"\S")


class _Number(float):
    """A number that remembers its spelling, so that `1.10` does not become `1.1`."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def read_json(text: str, wanted: Sequence[str]) -> Table:
    values = list(_values(text))
    if len(values) == 1:
        values = list(enumerate(_unwrap(values[0][1], wanted), 1))
    check_row_count(len(values))
    spellings: dict[str, str] = {}
    for number, value in values:
        if not isinstance(value, dict):
            raise ConfigError(f"row {number}: expected an object, not {_text(value)[:60]!r}")
        spellings |= {key: fold(key) for key in value if key not in spellings}
    if not spellings:
        raise ConfigError("there are no rows of data")
    names: dict[str, str] = {}
    for key, folded in spellings.items():
        names.setdefault(folded, key.strip())
    columns = list(locate(list(names.values()), wanted))
    rows = ((n, _row(n, value, columns, spellings)) for n, value in values if value)
    return collect(columns, rows)


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a text, with the line on which it begins."""
    decoder = json.JSONDecoder(parse_float=_Number, object_pairs_hook=_without_repeats)
    start, end, line, count = 0, 0, 1, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise ConfigError(f"{where}: this is not JSON ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"from line {line}: {error}") from error
        check_row_count(count := count + 1)
        yield line, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if record.setdefault(key, value) != value:
            raise ValueError(f"an object gives {key!r} two values")
    return record


def _unwrap(value: Any, wanted: Sequence[str]) -> list[Any]:
    """The records of a lone value: an array's, those of `{"data": [...]}`, or the value itself."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or (wanted and set(map(fold, wanted)) <= set(map(fold, value))):
        return [value]
    lists = [key for key, v in value.items() if isinstance(v, list) and v and type(v[0]) is dict]
    if len(lists) > 1:
        raise ConfigError(f"{' and '.join(map(repr, lists))} each hold rows; keep one to a file")
    return list(value[lists[0]]) if lists else [value]


def _row(
    number: int, record: dict[str, Any], columns: list[str], spellings: dict[str, str]
) -> dict[str, str]:
    row = {}
    for column in columns:
        keys = [column] if column in record else [k for k in record if spellings[k] == fold(column)]
        if len(keys) > 1:
            raise ConfigError(f"row {number}: {keys[0]!r} and {keys[1]!r} could each be {column!r}")
        row[column] = _text(record[keys[0]]) if keys else ""
    return row


def _text(value: Any) -> str:
    if isinstance(value, _Number):
        return value.text
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
