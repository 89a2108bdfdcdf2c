"""From a sheet's rows of cells to a table: where the header is, and which rows are data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from agentdescent import ConfigError
from agentdescent_data._limits import MAX_ROWS
from agentdescent_data._table import Cells, fold, locate

Row = tuple[int, list[str]]

TOP_ROWS = 100
"""How many rows are searched for the header."""


def filled_rows(rows: Iterable[list[str]]) -> Iterator[Row]:
    """The rows that hold anything, numbered, and without their trailing empty cells."""
    for number, cells in enumerate(rows, 1):
        for cell in cells:
            if cell != cell.strip():
                cells = [*map(_trim, cells)]
                break
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _trim(cell: str) -> str:
    # Space around one line is a slip of the hand. In a cell of several it may be indentation.
    trimmed = cell.strip()
    return cell if "\n" in trimmed or trimmed == cell else trimmed


def names_found(cells: Sequence[str], wanted: Sequence[str]) -> int:
    names = {fold(cell) for cell in cells}
    return sum(fold(name) in names for name in wanted)


def header_index(top: Sequence[Row], wanted: Sequence[str]) -> int:
    """The first row with the most wanted names, or else the first that is as wide as the data."""
    found = [names_found(cells, wanted) for _, cells in top]
    if max(found):
        return found.index(max(found))
    widths = [sum(map(bool, cells)) for _, cells in top]
    counts = Counter(widths)
    usual = max(counts, key=lambda width: (counts[width], width))
    # An index column has no name, so a header may be one name short of the data.
    return next(
        i
        for i, (_, cells) in enumerate(top)
        if widths[i] >= usual or (not cells[0] and widths[i] == usual - 1 > 1)
    )


def tabulate(rows: Iterator[Row], wanted: Sequence[str]) -> Cells:
    top = list(islice(rows, TOP_ROWS))
    if not top:
        raise ConfigError("the file is empty")
    index = header_index(top, wanted)
    header = top[index][1]
    places = locate([" ".join(name.split()) for name in header], wanted)
    numbers: list[int] = []
    flat: list[str] = []
    width = len(header)
    for number, cells in chain(top[index + 1 :], rows):
        if len(cells) > width:
            raise ConfigError(
                f"row {number}: {cells[-1][:60]!r} lies beyond the header's last column; name "
                "its column, or quote the cell that holds a separator"
            )
        if cells == header and width > 1:  # exports joined end to end
            continue
        flat += cells if len(cells) == width else cells + [""] * (width - len(cells))
        numbers.append(number)
        if len(numbers) > MAX_ROWS:
            break
    return Cells({name: flat[place::width] for name, place in places.items()}, numbers)
