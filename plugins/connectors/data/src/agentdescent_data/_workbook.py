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

from agentdescent import ConfigError, nearest_choice
from agentdescent_data._grid import TOP_ROWS, FormulaError, Row, filled_rows, names_found, tabulate
from agentdescent_data._limits import check_size
from agentdescent_data._table import Table, fold

_FIXED_FORMAT = re.compile(r"(0+)(?:\.(0+))?(%?)")


def read_workbook(path: Path, sheet: str | None, wanted: Sequence[str]) -> Table:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(part.file_size for part in archive.infolist()), "the unpacked workbook")
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = book.worksheets
            chosen = _only_sheet(sheets, wanted) if sheet is None else _named_sheet(sheets, sheet)
            return tabulate(_rows(chosen), wanted)
    except (ConfigError, OSError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise ConfigError(f"this is not an xlsx workbook that can be opened ({error})") from error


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
        if sheet.sheet_state == "visible" and (top := list(islice(_rows(sheet), TOP_ROWS)))
    }
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in best)
        raise ConfigError(f"several sheets could hold the data; set `sheet` to one of {titles}")
    if not best:
        raise ConfigError("the file is empty")
    return best[0]


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a size that cuts off their own rows
    return filled_rows([_text(cell) for cell in row] for row in sheet.iter_rows())


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return FormulaError(value)
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def _number(value: float, number_format: str) -> str:
    """A number with the zeros and the percent sign that its cell shows, and never rounded."""
    whole, decimals, percent = "", "", ""
    if fixed := _FIXED_FORMAT.fullmatch(number_format):
        whole, decimals, percent = fixed.groups("")
    size = abs(value) * (100 if percent else 1)
    digits = str(size) if isinstance(size, int) else f"{size:.15g}"
    if "e" not in digits:
        before, _, after = digits.partition(".")
        digits = f"{before.zfill(len(whole))}.{after.ljust(len(decimals), '0')}".rstrip(".")
    return ("-" if value < 0 else "") + digits + percent
