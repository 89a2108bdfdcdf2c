"""A budget of tokens or dollars needs a solver that says what it spent.

A run finds that out at its first call, and refuses then. A plan can only look for signs.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from agentdescent import ConfigError, LedgerError, open_run
from agentdescent.abilities import IsMetered, IsPriced, declared
from agentdescent_cli._config.job import Job
from agentdescent_command import CommandSolver

_VARIABLE = "AGENTDESCENT_REPORT"
_LONGEST_SOURCE = 1_000_000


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
    with suppress(LedgerError):  # there is no run yet
        used = job.run_dir and open_run(job.run_dir).result.usage.get("solver")
        return bool(
            used and (used.cost is not None if "max_cost" in job.config.run else used.tokens)
        )
    return False


def _names_the_variable(solver: CommandSolver) -> bool:
    """Whether it stands in an argument, or at the start of a file that an argument names."""
    for word in solver.command:
        if _VARIABLE in word:
            return True
        with suppress(OSError, ValueError):  # most arguments are not files
            if (path := Path(solver.cwd or ".", word)).is_file():
                with path.open("rb") as file:
                    if _VARIABLE.encode() in file.read(_LONGEST_SOURCE):
                        return True
    return False
