"""What every format is read into, and how a caller's column names meet a file's."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

from attrs import frozen

from agentdescent import ConfigError, nearest_choice
from agentdescent_data._limits import CELL_TOO_LONG, MAX_CELL_CHARS, check_row_count


@frozen
class Table:
    """A file's rows, each a dict of text with every column.

    `row_numbers` says where each row is: its number in a spreadsheet, its line in JSON Lines,
    or its position in a JSON array.
    """

    columns: list[str]
    rows: list[dict[str, str]]
    row_numbers: list[int]


def collect(columns: Iterable[str], rows: Iterable[tuple[int, dict[str, str]]]) -> Table:
    table = Table(list(columns), [], [])
    for number, row in rows:
        if max(map(len, row.values()), default=0) > MAX_CELL_CHARS:
            raise ConfigError(f"row {number}: {CELL_TOO_LONG}")
        table.rows.append(row)
        table.row_numbers.append(number)
        check_row_count(len(table.rows))
    if not table.rows:
        raise ConfigError("there are no rows of data")
    return table


def fold(text: str) -> str:
    """A text without the differences that a reader would not count: letter case and spacing."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def locate(names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """The position of each named column, under the caller's spelling if it is a wanted one."""
    spelling = {_position(names, name): name for name in wanted}
    places: dict[str, int] = {}
    for position, name in enumerate(names):
        if name and position not in spelling and name not in wanted:
            places.setdefault(name, position)
    places |= {name: _position(names, name) for name in wanted}
    return dict(sorted(places.items(), key=lambda place: place[1]))


def _position(names: Sequence[str], wanted: str) -> int:
    found = [i for i, name in enumerate(names) if name == wanted] or [
        i for i, name in enumerate(names) if name and fold(name) == fold(wanted)
    ]
    if len(found) > 1:
        places = " and ".join(str(i + 1) for i in found)
        raise ConfigError(f"columns {places} are each called {wanted!r}; rename one")
    if not found:
        choices = {fold(name)[:80] for name in names[:100] if name}
        raise ConfigError(f"there is no column {wanted!r}; {nearest_choice(fold(wanted), choices)}")
    return found[0]
