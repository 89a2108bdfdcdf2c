"""The strategy for a directory, and whether that directory is held to be a skill."""

from __future__ import annotations

import os
from pathlib import Path

from attrs import evolve

from agentdescent import ConfigError
from agentdescent_cli._config.schema import Config, Table
from agentdescent_cli._config.seed import Seed
from agentdescent_cli._stored import stored_run
from agentdescent_files import parse_skill


def directory_strategy(config: Config, seed: Seed, run_dir: Path | None) -> Table:
    """The default. A stored run goes on under its own, which in release 0.1.0 was `files`."""
    if (stored := stored_run(run_dir)) and stored.result.policies["strategy"]["name"] == "files":
        return {"name": "files"}
    return {"name": "folder", "skill": False} if _fault(config, seed) else {"name": "folder"}


def checked_skill(config: Config, seed: Seed) -> Seed:
    """Refuse an invalid skill. A config that release 0.1.0 would have run only gets a warning."""
    if not (fault := _fault(config, seed)):
        return seed
    given = config.artifact.get("strategy", {})
    table = given if isinstance(given, dict) else {"name": given}
    name = str(table.get("name", "")).rpartition(":")[2]
    if table.get("skill") is False or name not in ("", "folder", "description"):
        return seed
    plain = 'if it is no skill, set strategy = { name = "folder", skill = false } under [artifact]'
    if name == "description":
        raise ConfigError(fault)
    if name or config.solver.keys() & {"workspace", "skill_path"} or "command" in config.reflector:
        raise ConfigError(f"{fault}; {plain}")
    caution = f"{fault}. So edits are not held to the rules for skills; mend it, or {plain}"
    return evolve(seed, cautions=[*seed.cautions, caution])


def _fault(config: Config, seed: Seed) -> str | None:
    if not isinstance(seed.content, dict):
        return None
    given = config.artifact.get("directory")
    folder = given and Path(os.path.normpath(config.folder / given))  # A link keeps its own name.
    try:
        if "SKILL.md" in seed.content:
            parse_skill(seed.content["SKILL.md"], folder.name if folder else None)
        elif "/binary/SKILL.md" in seed.content:
            raise ConfigError("SKILL.md is not UTF-8 text")
    except ConfigError as error:
        return f"{folder or 'the directory'} is not a valid skill: {error}"
    return None
