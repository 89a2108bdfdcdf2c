"""The front matter of an Agent Skill's `SKILL.md`."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from attrs import field, frozen

from agentdescent import ConfigError

SKILL_FILE = "SKILL.md"
LONGEST_DESCRIPTION = 1024

_LONGEST_NAME, _LONGEST_COMPATIBILITY = 64, 500
_NAME = re.compile(r"[^\W_]+(?:-+[^\W_]+)*")
_FRONT_MATTER = re.compile(r"\ufeff?---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)


@frozen
class Skill:
    """A skill's front matter. `fields` has all of it, with each plain value as text.

    `front_matter` is as it was written, with its two lines of dashes.
    """

    name: str
    description: str
    fields: Mapping[str, Any] = field(factory=dict, hash=False, repr=False)
    front_matter: str = field(default="", eq=False, repr=False)


def read_skill(directory: str | os.PathLike[str]) -> Skill:
    """The skill in a folder. If it is not valid, `ConfigError` names the file and the cause."""
    folder = Path(os.path.abspath(directory))  # noqa: PTH100 - a link goes by its own name
    path = folder / SKILL_FILE
    try:
        return parse_skill(path.read_text(encoding="utf-8"), folder.name)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text (byte {error.start}); save it so") from error
    except ConfigError as error:
        raise ConfigError(f"{folder} is not a valid skill: {error}") from error


def parse_skill(text: str, folder_name: str | None = None) -> Skill:
    """The skill whose `SKILL.md` has this text, or `ConfigError` if it is not valid."""
    fields = _fields(text)
    name = _text(fields, "name", _LONGEST_NAME)
    if not _NAME.fullmatch(name) or name != name.lower():
        raise ConfigError(
            f"the name in {SKILL_FILE} may have only lowercase letters and digits, and hyphens "
            f"between them, unlike {name!r}"
        )
    if folder_name not in (None, name):
        raise ConfigError(
            f"the name in {SKILL_FILE}, {name!r}, must be that of its folder, {folder_name!r}"
        )
    if fields.get("compatibility"):
        _text(fields, "compatibility", _LONGEST_COMPATIBILITY)
    if not isinstance(fields.get("metadata") or {}, dict):
        raise ConfigError(f"metadata in {SKILL_FILE} must be a mapping of keys to values")
    description = _text(fields, "description", LONGEST_DESCRIPTION)
    return Skill(name, description, fields, _front_matter(text)[0].removeprefix("\ufeff").rstrip())


def with_description(text: str, description: str) -> str:
    """A valid `SKILL.md` with another description, of one line. Every other byte stays."""
    front = _front_matter(text)
    fields: Any = yaml.compose(front[1], yaml.BaseLoader)
    key, value = [pair for pair in fields.value if pair[0].value == "description"][-1]
    start = front.start(1) + key.end_mark.index
    end = front.start(1) + len(front[1][: value.end_mark.index].rstrip())
    return f"{text[:start]}: {_scalar(description)}{text[end:]}"


def _scalar(text: str) -> str:
    """The text bare if YAML reads it back so, and otherwise in quotes."""
    with suppress(yaml.YAMLError):
        if yaml.safe_load(f"key: {text}") == {"key": text}:
            return text
    return json.dumps(text, ensure_ascii=False)


def _front_matter(text: str) -> re.Match[str]:
    if not (front := _FRONT_MATTER.match(text)):
        raise ConfigError(
            f"{SKILL_FILE} must begin with front matter: a line of ---, then `name:` and "
            "`description:`, then another line of ---"
        )
    return front


def _fields(text: str) -> dict[str, Any]:
    try:
        # This loader builds no objects, and leaves a name such as 2024 as text.
        fields = yaml.load(_front_matter(text)[1], yaml.BaseLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 2
        raise ConfigError(
            f"line {line} of {SKILL_FILE} is not valid YAML ({error.problem}); "
            "a value that holds a colon must be in quotes"
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"the front matter of {SKILL_FILE} is not valid YAML: {error}") from error
    if not isinstance(fields, dict):
        raise ConfigError(f"the front matter of {SKILL_FILE} must be lines of `key: value`")
    return fields


def _text(fields: Mapping[str, Any], key: str, longest: int) -> str:
    value = fields.get(key)
    if not isinstance(value, str) or not (value := value.strip()):
        raise ConfigError(f"the front matter of {SKILL_FILE} needs a {key}, as text")
    if len(value) > longest:
        raise ConfigError(
            f"the {key} in {SKILL_FILE} has {len(value):,} characters, and may have {longest:,}"
        )
    return value
