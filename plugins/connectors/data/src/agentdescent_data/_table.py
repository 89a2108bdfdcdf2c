"""What every format is read into, and how a caller's column names meet a file's."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

from attrs import frozen

from agentdescent import ConfigError, nearest_choice
from agentdescent_data._limits import CELL_TOO_LONG, MAX_CELL_CHARS, check_row_count


@frozen
class Table:
    """A file's rows, each a dict of text with every column.

    `row_numbers` says where each row is: its number in a spreadsheet, its line in JSON Lines,
    or its position in a JSON array, a Parquet file or a data frame.
    """

    columns: list[str]
    rows: list[dict[str, str]]
    row_numbers: list[int]


@frozen
class Cells:
    """A table as one list for each column, which is quicker to build and to check."""

    columns: dict[str, list[str]]
    row_numbers: list[int]

    def __attrs_post_init__(self) -> None:
        if not self.row_numbers:
            raise ConfigError("there are no rows of data")
        check_row_count(len(self.row_numbers))

    def check_lengths(self, names: Sequence[str]) -> None:
        for cells in map(self.columns.__getitem__, names):
            if len(longest := max(cells, key=len)) > MAX_CELL_CHARS:
                raise ConfigError(f"row {self.row_numbers[cells.index(longest)]}: {CELL_TOO_LONG}")

    def as_table(self) -> Table:
        return Table(list(self.columns), rows_of(self.columns), self.row_numbers)


def rows_of(columns: dict[str, list[str]]) -> list[dict[str, str]]:
    (first, cells), *others = columns.items()
    rows = [{first: cell} for cell in cells]
    for name, cells in others:
        for row, cell in zip(rows, cells, strict=True):
            row[name] = cell
    return rows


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
