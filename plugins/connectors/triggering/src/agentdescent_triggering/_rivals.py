"""The user's other skills."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from agentdescent import ConfigError
from agentdescent_files import Skill, read_skill

_BACKUP = re.compile(r"\.bak[0-9]*$")  # `apply` leaves one beside the skill.


def read_rivals(folders: Sequence[str | os.PathLike[str]]) -> dict[str, Skill]:
    """The skills by name. Each folder is a skill, or holds some."""
    if not isinstance(folders, list | tuple) or not all(
        isinstance(folder, str | os.PathLike) for folder in folders
    ):
        raise ConfigError(f'rivals must be a list of folders, such as ["skills"], not {folders!r}')
    rivals: dict[str, Skill] = {}
    for folder in (Path(folder).expanduser() for folder in folders):
        held = (f for f in folder.glob("*/SKILL.md") if not _BACKUP.search(f.parent.name))
        files = [*folder.glob("SKILL.md")] or sorted(held)
        if not files:
            raise ConfigError(f"rivals names {folder.absolute()}, which holds no skill")
        for skill in (read_skill(file.parent) for file in files):
            if rivals.setdefault(skill.name, skill) != skill:
                raise ConfigError(f"two different rivals are named {skill.name!r}; keep one")
    return rivals
