"""What the commands share: options, and the ways to end."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

PATH = click.Path(path_type=Path, readable=False)
config_argument = click.argument("config", type=PATH)
run_argument = click.argument("run", type=PATH)
result_option = click.option(
    "--result",
    "number",
    type=int,
    metavar="N",
    help="Which finished result, from 1, of a run that was continued. [default: the last]",
)
alternative_option = click.option(
    "--alternative",
    metavar="NAME",
    help="Take what the run stored beside its result, such as `uncommitted` or `unfolded`.",
)
from_option = click.option(
    "--from",
    "reuse",
    type=PATH,
    metavar="RUN",
    help="Start from an earlier run's outputs and proposals, and keep each row in its split.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object on standard output."
)


class Failure(Exception):
    """Ends a command with one line and an exit status. `data` joins the error under `--json`."""

    def __init__(self, message: str, status: int, data: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.data = data or {}
