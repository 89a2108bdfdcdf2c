"""Excel workbooks."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange

from agentdescent import ConfigError, nearest_choice
from agentdescent_data._grid import TOP_ROWS, Row, filled_rows, header_index, names_found, tabulate
from agentdescent_data._limits import check_size
from agentdescent_data._number_formats import shown
from agentdescent_data._table import Cells, fold

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


class _FormulaError(str):
    """A cell in which a spreadsheet shows an error, such as `#REF!`."""


def read_workbook(path: Path, sheet: str | None, wanted: Sequence[str]) -> Cells:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(part.file_size for part in archive.infolist()), "the unpacked workbook")
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = book.worksheets
            chosen = _only_sheet(sheets, wanted) if sheet is None else _named_sheet(sheets, sheet)
            table = tabulate(filled_rows(_unmerged(chosen, path, wanted)), wanted)
    except (ConfigError, OSError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise ConfigError(f"this is not an xlsx workbook that can be opened ({error})") from error
    for name in wanted:
        for number, cell in zip(table.row_numbers, table.columns[name], strict=True):
            if isinstance(cell, _FormulaError):
                raise ConfigError(f"row {number}: the formula in {name!r} gives {cell}")
    return table


def _named_sheet(sheets: Sequence[Any], name: str) -> Any:
    for sheet in sheets:
        if fold(sheet.title) == fold(name):
            return sheet
    titles = [sheet.title for sheet in sheets]
    raise ConfigError(f"there is no sheet {name!r}; {nearest_choice(name, titles)}")


def _only_sheet(sheets: Sequence[Any], wanted: Sequence[str]) -> Any:
    """The one visible sheet that has the most of the wanted columns."""
    fits = {
        sheet: max(names_found(cells, wanted) for _, cells in top)
        for sheet in sheets
        if sheet.sheet_state == "visible" and (top := _top(sheet))
    }
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in best)
        raise ConfigError(f"several sheets could hold the data; set `sheet` to one of {titles}")
    if not best:
        raise ConfigError("the file is empty")
    return best[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record a size that cuts off their own rows
    return ([_text(cell) for cell in row] for row in sheet.iter_rows())


def _top(sheet: Any) -> list[Row]:
    return list(islice(filled_rows(_rows(sheet)), TOP_ROWS))


def _unmerged(sheet: Any, path: Path, wanted: Sequence[str]) -> Iterator[list[str]]:
    """The rows, in which each cell of a merged range below the header has that range's value."""
    with zipfile.ZipFile(path) as archive:  # openpyxl lists the ranges only if it loads every cell
        found = _MERGED.findall(archive.read(sheet._worksheet_path))
    if not found or not (top := _top(sheet)):
        yield from _rows(sheet)
        return
    header, names = top[header_index(top, wanted)]
    ranges = sorted((CellRange(ref.decode()) for ref in found), key=lambda r: -r.min_row)
    spanning: list[tuple[CellRange, str]] = []
    for number, cells in enumerate(_rows(sheet), 1):
        cells += [""] * (len(names) - len(cells))
        while ranges and ranges[-1].min_row <= number:
            if (merged := ranges.pop()).min_col <= len(cells):
                spanning.append((merged, cells[merged.min_col - 1]))
        spanning = [(merged, text) for merged, text in spanning if merged.max_row >= number]
        if number > header and any(merged.min_row == header for merged, _ in spanning):
            cells = []  # the lower part of a tall header
        # A row with nothing of its own is only the lower part of the row above it.
        for merged, text in spanning if number > header and any(cells) else ():
            # Alone in its row, a wide cell is a heading, and not an input that is its own answer.
            alone = not any(cells[: merged.min_col - 1] + cells[merged.max_col :])
            last = min(merged.min_col if alone else merged.max_col, len(names))
            for place in range(merged.min_col - 1, last):
                cells[place] = text
        yield cells


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return _FormulaError(value)
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return shown(value, cell.number_format)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
