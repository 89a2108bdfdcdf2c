"""How much one file may hold, and how that much is handled quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from agentdescent import ConfigError

MAX_MEGABYTES = 250
MAX_ROWS = 1_000_000
MAX_CELL_CHARS = 1_000_000

CELL_TOO_LONG = f"a cell is over the limit of {MAX_CELL_CHARS:,} characters"


def check_size(n_bytes: int, what: str) -> None:
    if n_bytes > MAX_MEGABYTES * 1_000_000:
        raise ConfigError(f"{what} is over the limit of {MAX_MEGABYTES} MB; use a sample of it")


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise ConfigError(f"the file is over the limit of {MAX_ROWS:,} rows; use a sample of it")


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pause the cycle collector, which would walk the rows again and again as they pile up."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
