"""One way in for every format."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from agentdescent import ConfigError
from agentdescent_data._delimited import read_delimited
from agentdescent_data._frames import DataFrame, read_frame, read_parquet
from agentdescent_data._json import read_json
from agentdescent_data._limits import check_size, in_bulk
from agentdescent_data._table import Cells, Table

Source = str | os.PathLike[str] | DataFrame

_TEXT_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_delimited),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], read_json),
}
_WORKBOOKS = (".xlsx", ".xlsm")
_SUFFIXES = (*_TEXT_READERS, *_WORKBOOKS, ".parquet")


@in_bulk()
def read_table(
    path: Source,
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    columns: Sequence[str] = (),
) -> Table:
    """Read a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file, with every value as text.

    Args:
        path: The file, whose suffix tells its format, or a pandas `DataFrame`.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook, where more than one could hold the data.
        columns: Columns that must be there. They match in any letter case and spacing, show
            which row is the header, and come back spelled as given here. Where rows are objects,
            one may be a path, such as `answers.text`.

    Raises:
        ConfigError: The file is unreadable, ambiguous or over a limit. The message has the
            file, the row and the cause.
    """
    return read_cells(path, encoding, sheet, names_in(columns)).as_table()


def read_cells(source: Source, encoding: str, sheet: str | None, wanted: list[str]) -> Cells:
    try:
        cells = _read(source, encoding, sheet, wanted)
        cells.check_lengths(wanted or list(cells.columns))
    except ConfigError as error:
        raise ConfigError(f"{name_of(source)}: {error}") from error.__cause__
    except OSError as error:
        raise ConfigError(f"{name_of(source)}: {error.strerror or error}") from error
    return cells


def names_in(columns: str | Sequence[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def path_of(source: Source) -> Path | None:
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if not (hasattr(source, "iloc") and hasattr(source, "columns")):
        raise ConfigError(f"expected a path or a pandas DataFrame, not {type(source).__name__}")
    return None


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "the data"


def _read(source: Source, encoding: str, sheet: str | None, wanted: list[str]) -> Cells:
    if path := path_of(source):
        check_size(path.stat().st_size, "the file")
    suffix = path.suffix.lower() if path else ""
    if path and suffix not in _SUFFIXES:
        raise ConfigError(f"save the data as one of {', '.join(_SUFFIXES)}")
    if encoding != "utf-8" and suffix not in _TEXT_READERS:
        raise ConfigError("only a text file needs its encoding named; remove `encoding`")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise ConfigError("only a workbook has sheets; remove `sheet`")
    if path is None:
        return read_frame(source, wanted)
    if suffix in _WORKBOOKS:
        from agentdescent_data._workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(path, sheet, wanted)
    if suffix == ".parquet":
        return read_parquet(path, wanted)
    return _TEXT_READERS[suffix](_decode(path, encoding), wanted)


def _decode(path: Path, encoding: str) -> str:
    try:
        return path.read_text(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise ConfigError(f"there is no text encoding called {encoding!r}") from error
    except UnicodeError as error:
        read = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = read.count(b"\n") + 1
        raise ConfigError(
            f"line {line}: this is not {encoding} text; save the file as UTF-8, or set "
            "`encoding` to the one that it has, such as cp1252 or utf-16"
        ) from error
