"""A budget of tokens or dollars needs a solver that says what it spent.

A run finds that out at its first call, and refuses then. A plan can only look for signs.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agentdescent import ConfigError
from agentdescent.abilities import IsMetered, IsPriced, declared
from agentdescent_cli._config.job import Job
from agentdescent_cli._stored import stored_run
from agentdescent_command import CommandSolver

_VARIABLE = "AGENTDESCENT_REPORT"
_LONGEST_SOURCE, _MOST_FILES, _MOST_NAMES = 1_000_000, 50, 1000
_NAME = re.compile(r"[\w./-]+")
_MODULE_ENDINGS = (".py", "/__main__.py", "/__init__.py", ".js", ".ts")


def check_reporting(job: Job) -> list[str]:
    """Refuse a command that shows no sign of reporting, and warn where a call must tell."""
    solver = job.actors.solver
    budgets = " and ".join(name for name in ("max_cost", "max_tokens") if name in job.config.run)
    is_counted = declared(solver, IsMetered) or declared(solver, IsPriced) is not None
    if not budgets or is_counted or _has_reported(job):
        return []
    if isinstance(solver, CommandSolver) and not _names_the_variable(solver):
        raise ConfigError(
            f"{budgets} cannot count the solver's calls, since nothing in the command reports "
            f"its usage to ${_VARIABLE}; set gateway = true under [solver], or set max_calls "
            "instead. If the command does report, `plan --try 1` confirms that"
        )
    return [
        f"run refuses {budgets} at its first call, unless the solver reports its usage; "
        "`plan --try 1` shows whether it does"
    ]


def _has_reported(job: Job) -> bool:
    stored = stored_run(job.run_dir)
    if not (used := stored and stored.result.usage.get("solver")):
        return False
    return used.cost is not None if "max_cost" in job.config.run else bool(used.tokens)


def _names_the_variable(solver: CommandSolver) -> bool:
    """Whether it stands in the command, or in a file that the command leads to."""
    folder, line = Path(solver.cwd or "."), " ".join(solver.command)
    words = [*solver.command, shutil.which(solver.command[0]) or "", *_NAME.findall(line)]
    files = list(dict.fromkeys(_files_named(words, folder)))
    for path in islice(files, _MOST_FILES):  # it grows as they are read
        with suppress(OSError), path.open("rb") as file:
            text = file.read(_LONGEST_SOURCE).decode(errors="replace")
            if _VARIABLE in text:
                return True
            names = [] if "\0" in text else [*dict.fromkeys(_NAME.findall(text))][:_MOST_NAMES]
            for base in dict.fromkeys((folder, path.parent)):
                found = set(_files_named(names, base)).difference(files)
                files += sorted(file for file in found if file.is_relative_to(base.resolve()))
    return _VARIABLE in line


def _files_named(words: Iterable[str], folder: Path) -> Iterator[Path]:
    """By their paths, or as modules."""
    for word in words:
        module = word.strip("./").replace(".", "/") or "."
        for name in (word, *(module + ending for ending in _MODULE_ENDINGS)):
            if os.path.isfile(path := folder / name):  # noqa: PTH113 - it never raises
                yield path.resolve()
