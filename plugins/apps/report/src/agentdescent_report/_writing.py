"""From a run directory to a file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from agentdescent import ConfigError, Task
from agentdescent_report._records import open_records


def write_report(
    run_dir: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    title: str | None = None,
    result: int | None = None,
    tasks: Iterable[Task] = (),
    config: str | os.PathLike[str] | None = None,
) -> Path:
    """Write a run's report as one HTML file that makes no request.

    Args:
        run_dir: The directory of a run, finished or not.
        output: The file to write or replace. Its name ends in `.html` or `.htm`.
        title: The page's heading. The default is the directory's name.
        result: Which finished result, from 1, of a run that was continued. The default is the
            last, or the best so far while the run is going.
        tasks: The run's tasks, for what it did not store: images that were given as data, and in
            format 1 every task but the test's. They are read only if the page needs them.
        config: The config that the advice's commands name, if it has moved since the run.

    Returns:
        The path of the file.

    Raises:
        LedgerError: The directory is missing, damaged or not a run's.
        ConfigError: The file cannot be written, or the run has no such result.
    """
    records, path = open_records(run_dir, result), Path(output)
    # A slip of the hand must not put a page over the prompt, the data or the ledger.
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"a report is a web page, so its name must end in .html, unlike {path}")

    from agentdescent_report._page.render import render  # only a report needs Jinja

    heading = Path(run_dir).resolve().name if title is None else title
    page = render(records, heading, tasks, None if config is None else Path(config))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page.encode())
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}") from error
    return path
