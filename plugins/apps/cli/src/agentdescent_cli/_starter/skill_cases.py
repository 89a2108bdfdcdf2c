"""Finds a skill and its cases, from the path of either."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from agentdescent import ConfigError
from agentdescent_cli._config.cases import holds_cases
from agentdescent_cli._starter.asking import Asker
from agentdescent_cli._terminal.text import near
from agentdescent_data import fold, read_table
from agentdescent_files import read_skill

TRIGGER = "should_trigger"
_SKILL_FILE, _CASES = "SKILL.md", "evals/evals.json"


@frozen
class SkillCases:
    skill: Path
    path: Path
    of_triggering: bool


def find_cases(data: Path, skill: Path | None, asker: Asker) -> SkillCases | None:
    """The skill and the cases that a path leads to, or `None` for any other file of examples."""
    if data.is_dir() or data.name == _SKILL_FILE:
        if skill:
            raise ConfigError(f"{data} is the skill, so --skill has no use; remove it")
        skill = data if data.is_dir() else data.parent
        data = _own_cases(skill)
    of_triggering = _holds_triggers(data)
    if not (of_triggering or holds_cases(data)):
        return None
    skill = Path(os.path.normpath((skill or _skill_of(data, asker)).absolute()))
    read_skill(skill)
    return SkillCases(skill, data, of_triggering)


def _own_cases(skill: Path) -> Path:
    if not (skill / _SKILL_FILE).is_file():
        raise ConfigError(f"{skill} has no {_SKILL_FILE}; name a skill's folder, or a data file")
    if (skill / _CASES).is_file():
        return skill / _CASES
    if len(others := trigger_files(skill)) == 1:
        return others[0]
    raise ConfigError(
        f"{skill} has no {_CASES}; write its cases there, as "
        '{"evals": [{"id": 1, "prompt": "...", "expected_output": "..."}]}'
    )


def trigger_files(skill: Path) -> list[Path]:
    return sorted(filter(_holds_triggers, skill.glob("evals/*.json")))


def _holds_triggers(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:  # a large table need not be read twice
        if TRIGGER.encode() not in file.read(1 << 16).lower():
            return False
    with suppress(ConfigError):
        return TRIGGER in map(fold, read_table(path).columns)
    return False


def _skill_of(data: Path, asker: Asker) -> Path:
    """The skill that holds a file, or else the only one near it."""
    for folder in data.absolute().parents[:2]:
        if (folder / _SKILL_FILE).is_file():
            return folder
    patterns = (f"{above}*/{_SKILL_FILE}" for above in ("", "skills/", ".*/skills/"))
    found = sorted({near(p.parent) for pattern in patterns for p in data.parent.glob(pattern)})
    if len(found) == 1:
        return Path(found[0])
    question = f"Which skill is {data} for?"
    return Path(
        asker.choose(question, "--skill", found) if found else asker.text(question, "--skill DIR")
    )


def rivals_of(skill: Path) -> list[Path]:
    """The valid skills beside it."""
    beside = {file.parent for file in skill.parent.glob(f"*/{_SKILL_FILE}")}
    return sorted(filter(_is_valid, beside - {skill}))


def _is_valid(skill: Path) -> bool:
    with suppress(ConfigError):
        return bool(read_skill(skill))
    return False
