"""The run that a directory may hold already."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from agentdescent import LedgerError, StoredRun, open_run


def stored_run(run_dir: Path | None) -> StoredRun | None:
    with suppress(LedgerError):  # There is no run yet, or `evolve()` will say what is wrong.
        return open_run(run_dir) if run_dir else None
    return None
