"""CSV and TSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from agentdescent import ConfigError
from agentdescent_data._grid import TOP_ROWS, Row, filled_rows, header_index, names_found, tabulate
from agentdescent_data._limits import CELL_TOO_LONG, MAX_CELL_CHARS
from agentdescent_data._table import Cells

_SEPARATORS = ",\t;|"
_QUOTE_IT = "put the whole cell in quotes, and double those inside it"


def read_delimited(text: str, wanted: Sequence[str]) -> Cells:
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    source = io.StringIO(text)
    separator = max(_SEPARATORS, key=lambda separator: _fit(source, separator, wanted))
    table = tabulate(filled_rows(_cells(source, separator, strict=True)), wanted)
    if separator == "\t" and '"' in text:
        _refuse_swallowed_rows(table, wanted)
    return table


def _refuse_swallowed_rows(table: Cells, wanted: Sequence[str]) -> None:
    """Much TSV has no quoting, so one stray quote opens a cell and a later one closes it.

    The cell then holds tabs and line breaks, and each of its lines would do as a row.
    """
    names = list(table.columns)
    needed = [*map(names.index, wanted)] or [*range(1, len(names))]
    fewest = max([1, *needed]) + 1

    def is_a_row(cells: list[str]) -> bool:
        """A line of code that is indented with tabs is not one."""
        if not fewest <= len(cells) <= len(names):
            return False
        return bool(cells[0]) or (len(needed) > 1 and all(cells[place] for place in needed))

    for number, *row in zip(table.row_numbers, *table.columns.values(), strict=True):
        if any("\n" in cell and "\t" in cell for cell in row):
            lines = [
                line.rstrip().split("\t") for line in "\t".join(row).split("\n") if line.strip()
            ]
            if all(map(is_a_row, lines)):
                raise ConfigError(
                    f"row {number}: a cell begins with a quote that is not closed until "
                    f"{len(lines) - 1} more row(s) have gone by; {_QUOTE_IT}"
                )


def _fit(source: io.StringIO, separator: str, wanted: Sequence[str]) -> tuple[int, bool, int]:
    """How well a separator explains the top of a file. The header counts before the rest."""
    top: list[Row] = []
    with suppress(ConfigError):  # the full reading reports it, if this separator wins
        top.extend(islice(filled_rows(_cells(source, separator, strict=False)), TOP_ROWS))
    if not top:
        return 0, False, 0
    index = header_index(top, wanted)
    header = top[index][1]
    regular = sum(1 < len(cells) <= len(header) for _, cells in top[index:])
    return names_found(header, wanted), len(header) > 1, regular


def _cells(source: io.StringIO, separator: str, strict: bool) -> Iterator[list[str]]:
    source.seek(0)
    number = 1
    try:
        for cells in csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict):
            yield cells
            number += 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise ConfigError(f"row {number}: {CELL_TOO_LONG}, or a quote is left open") from error
        raise ConfigError(
            f"row {number}: a cell begins with a quote and does not end with one; {_QUOTE_IT}"
        ) from error
