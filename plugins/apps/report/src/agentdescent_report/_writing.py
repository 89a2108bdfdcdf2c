"""From a run directory to a file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from agentdescent import ConfigError, Task, open_run


def write_report(
    run_dir: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    title: str | None = None,
    result: int | None = None,
    tasks: Iterable[Task] = (),
) -> Path:
    """Write a run's report as one HTML file under 5 MB, with no script and no use of the network.

    Args:
        run_dir: The directory of a run, finished or not.
        output: The file to write or replace. Its name ends in `.html` or `.htm`.
        title: The page's heading. The default is the directory's name.
        result: Which finished result, from 1, of a run that was continued. The default is the
            last, or the best so far while the run is going.
        tasks: The run's tasks, from which to quote those that were flagged. Without them, the
            page gives their ids.

    Returns:
        The path of the file.

    Raises:
        LedgerError: The directory is missing, damaged or not a run's.
        ConfigError: The file cannot be written, or the run has no such result.
    """
    run, path = open_run(run_dir), Path(output)
    # A slip of the hand must not put a page over the prompt, the data or the ledger.
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"a report is a web page, so its name must end in .html, unlike {path}")
    if result is not None and not 1 <= result <= len(run.results):
        raise ConfigError(
            f"there is no result {result}: the run in {run_dir} has {len(run.results)} finished"
        )
    if result is None and run.status != "running":
        result = len(run.results) or None

    from agentdescent_report._page.render import render  # only a report needs Jinja

    folder = Path(run_dir).resolve()
    page = render(run, folder, folder.name if title is None else title, result, tasks)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page.encode())
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}") from error
    return path
