"""What a command learns from the rest of the config, and what a workspace must not hold."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from agentdescent import ConfigError, Task
from agentdescent.workspaces import files_of
from agentdescent_cli._config.schema import Config, Table
from agentdescent_cli._left_out import LeftOut
from agentdescent_files import read_skill


def workspace_options(config: Config, run_dir: Path | None) -> Table:
    """The options of the `command` solver that other tables settle."""
    solver, options = config.solver, {}
    if solver.get("workspace") is True and "executor" in config.run:
        raise ConfigError(
            "the scorer could not reach a workspace on an executor's worker; remove [run] executor"
        )
    if not isinstance(keep := solver.get("keep_failed", False), bool):
        raise ConfigError(f"[solver] keep_failed must be true or false, not {keep!r}")
    if keep:
        options["keep_failed"] = str((run_dir or config.run_dir).absolute() / "workspaces")
    directory = _directory(config)
    own = directory or (config.artifact.get("file") if solver.get("workspace") else None)
    if own is None:
        return options
    path = Path(os.path.abspath(config.folder / own))  # noqa: PTH100 - a link goes by its own name
    is_a_skill = "skill_path" in solver or (
        solver.get("workspace") and (path / "SKILL.md").exists()
    )
    if directory and is_a_skill:  # An agent passes over an invalid skill in silence.
        read_skill(path)
    return options | {"artifact_name": solver.get("artifact_name", path.name or None)}


def check_files(config: Config, tasks: Iterable[Task], run_dir: Path | None) -> None:
    """Refuse files that no solver would be given, and files that give the answers away."""
    private = None
    for task in tasks:
        for name, source in files_of(task).sources.items():
            if not config.solver:
                raise ConfigError(
                    f"task {task.id!r} has files, which a [model] cannot open; "
                    "name a [solver] command, with workspace = true"
                )
            private = private or LeftOut(config.path, config, run_dir)
            if what := private.holds(source):
                raise ConfigError(
                    f"the files of task {task.id!r} include {name}, which holds {what}, "
                    "and so must not be in a workspace"
                )


def _directory(config: Config) -> str | None:
    strategy = config.artifact.get("strategy")
    own = strategy.get("directory") if isinstance(strategy, dict) else None
    directory = config.artifact.get("directory", own)
    return directory if isinstance(directory, str) else None
