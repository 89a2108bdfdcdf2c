"""A result as a folder with one file for each part."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path

from agentdescent import ConfigError
from agentdescent_cli._config.schema import no_such_path, read_text


def write_copies(texts: Mapping[str, str], folder: Path) -> None:
    folder.mkdir()
    for name, text in texts.items():
        (folder / f"{name}.md").write_bytes(text.encode(errors="replace"))


def read_copies(folder: Path, names: Collection[str]) -> dict[str, str]:
    if not folder.exists():
        raise no_such_path(folder)
    wanted = sorted(f"{name}.md" for name in names)
    found = sorted(path.name for path in folder.glob("[!.]*"))
    if found != wanted:
        has = f"has {', '.join(found) or 'no file'}" if folder.is_dir() else "is a file"
        raise ConfigError(
            f"the artifact is made of parts, so it takes a folder of {', '.join(wanted)}; "
            f"{folder} {has}"
        )
    return {name: read_text(folder / f"{name}.md") for name in names}
