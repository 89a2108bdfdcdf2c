"""The table [artifact.parts]: where each text is."""

from __future__ import annotations

from pathlib import Path

from attrs import fields_dict, frozen

from agentdescent import ConfigError, nearest_choice
from agentdescent_cli._config.schema import Config
from agentdescent_cli._left_out import same_file


@frozen
class Place:
    """A whole file, a string or a passage in one, or a text alone. It is stored with a run."""

    file: str | None = None
    pointer: str | None = None
    text: str | None = None

    @property
    def is_passage(self) -> bool:
        return self.file is not None and self.text is not None


def places_of(config: Config) -> dict[str, Place]:
    """Each part's place, with an absolute path. Two names of one file become the same."""
    places: dict[str, Place] = {}
    files: list[Path] = []
    for name, given in config.artifact["parts"].items():
        table = _checked(name, given)
        if twins := [other for other in places if other.casefold() == name.casefold()]:
            raise ConfigError(f"the parts {twins[0]} and {name} differ only in case; rename one")
        if "file" in table:
            files.append(path := (config.folder / table["file"]).resolve())
            table["file"] = str(next((file for file in files if same_file(file, path)), path))
        places[name] = Place(**table)
    return places


def _checked(name: str, given: object) -> dict[str, str]:
    where, keys = f"[artifact.parts] {name}", fields_dict(Place)
    table = {"file": given} if isinstance(given, str) else given
    if not isinstance(table, dict) or not table:
        raise ConfigError(f"{where} must be a file's path, or a table with file or text")
    for key, value in table.items():
        if key not in keys:
            raise ConfigError(f"{where} has no key {key!r}; {nearest_choice(key, keys)}")
        if not isinstance(value, str):
            raise ConfigError(f"{where}: {key} must be text, not {value!r}")
    if "pointer" in table and "text" in table:
        raise ConfigError(f"{where} has both pointer and text; keep one")
    if "pointer" in table and "file" not in table:
        raise ConfigError(f"{where} has a pointer, so it needs the file to look in")
    if "text" in table and not table["text"].strip():
        raise ConfigError(f"{where} is empty; give it some text to begin with")
    return dict(table)
