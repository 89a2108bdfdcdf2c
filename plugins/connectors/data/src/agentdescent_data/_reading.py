"""One way in for every format."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from agentdescent import ConfigError
from agentdescent_data._delimited import read_delimited
from agentdescent_data._json import read_json
from agentdescent_data._limits import check_size
from agentdescent_data._table import Table

_TEXT_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_delimited),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], read_json),
}
_WORKBOOKS = (".xlsx", ".xlsm")


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    columns: Sequence[str] = (),
) -> Table:
    """Read a CSV, TSV, JSON, JSON Lines or xlsx file, with every value as text.

    Args:
        path: The file, whose suffix tells its format.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook, where more than one could hold the data.
        columns: Columns that must be there. They match in any letter case and spacing, show
            which row is the header, and come back spelled as given here.

    Raises:
        ConfigError: The file is unreadable, ambiguous or over a limit. The message has the
            file, the row and the cause.
    """
    wanted = [columns] if isinstance(columns, str) else list(columns)
    try:
        return _read(Path(path), encoding, sheet, wanted)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error.__cause__
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror or error}") from error


def _read(path: Path, encoding: str, sheet: str | None, wanted: list[str]) -> Table:
    check_size(path.stat().st_size, "the file")
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        if encoding != "utf-8":
            raise ConfigError("a workbook has its own encoding; remove `encoding`")
        from agentdescent_data._workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(path, sheet, wanted)
    if suffix not in _TEXT_READERS:
        raise ConfigError(f"save the data as one of {', '.join([*_TEXT_READERS, *_WORKBOOKS])}")
    if sheet is not None:
        raise ConfigError("only a workbook has sheets; remove `sheet`")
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
