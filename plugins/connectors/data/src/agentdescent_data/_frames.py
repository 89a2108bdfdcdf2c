"""Parquet files and pandas data frames, whose columns have types."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from agentdescent import ConfigError
from agentdescent_data._limits import check_row_count, check_size
from agentdescent_data._records import as_json, cells_of
from agentdescent_data._table import Cells, locate


class DataFrame(Protocol):
    """As much of a pandas `DataFrame` as tells it from a path. pandas itself is never imported."""

    @property
    def iloc(self) -> Any: ...


def read_parquet(path: Path, wanted: Sequence[str]) -> Cells:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise ConfigError(
            'Parquet needs the `parquet` extra: in a clone, run `uv pip install ".[parquet]"`, '
            "or else install pyarrow"
        ) from error
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            about = file.metadata
            check_row_count(about.num_rows)
            sizes = (about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            check_size(sum(sizes), "the unpacked file")
            table = file.read()
        columns = []
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.type == pyarrow.float32():  # widened as it is, 0.1 would be 0.10000000149
                column = column.cast(pyarrow.string()).cast(pyarrow.float64())
            if not name.startswith("__index_level_"):
                columns.append((name, column.to_pylist()))
    except pyarrow.ArrowException as error:
        raise ConfigError(f"this is not a Parquet file that can be opened ({error})") from error
    return _cells(columns, wanted)


def read_frame(frame: Any, wanted: Sequence[str]) -> Cells:
    check_row_count(len(frame))
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = []
    for name, series in (frame.reset_index(index) if index else frame).items():
        narrow = str(series.dtype).lower() == "float32"
        values = [
            None if missing else float(str(value)) if narrow else as_json(value)
            for value, missing in zip(series.array, series.isna(), strict=True)
        ]
        columns.append((str(name), values))
    return _cells(columns, wanted)


def _cells(columns: list[tuple[str, list[Any]]], wanted: Sequence[str]) -> Cells:
    names = [name for name, _ in columns]
    locate(names, [name for name in wanted if name in names])  # refuses two of one name
    rows = zip(*(_whole_numbers(values) for _, values in columns), strict=True)
    records = [dict(zip(names, row, strict=True)) for row in rows]
    return cells_of(records, list(range(1, len(records) + 1)), wanted)


def _whole_numbers(values: list[Any]) -> list[Any]:
    """pandas turns a column of integers into floats as soon as one of them is missing."""
    if None in values and all(
        v is None or (isinstance(v, float) and v.is_integer()) for v in values
    ):
        return [value if value is None else int(value) for value in values]
    return values
