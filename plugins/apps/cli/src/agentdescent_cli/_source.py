"""The user's own file or directory, and the copy of a result in its run directory."""

from __future__ import annotations

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any, Literal

from attrs import asdict, frozen

from agentdescent import ConfigError, EvolutionResult
from agentdescent_cli._config.schema import Config, Table, no_such_path, read_text
from agentdescent_cli._left_out import LeftOut
from agentdescent_cli._parts.copies import write_copies
from agentdescent_cli._parts.files import PartFile, open_field, texts_in
from agentdescent_cli._parts.places import Place, places_of
from agentdescent_document import RenderedParts
from agentdescent_files import read_directory, write_directory

Content = str | dict[str, str]


@frozen
class Source:
    """Stored with a run, so its fields are part of the run's format.

    For parts, `path` is the config's folder, and `parts` has the fields of each one's `Place`.
    A file's `pointer` names the string in it that is the artifact.
    """

    kind: Literal["file", "directory", "parts"]
    path: str
    exclude: list[str] | None = None
    parts: dict[str, dict[str, Any]] | None = None
    pointer: str | None = None

    @property
    def places(self) -> dict[str, Place]:
        return {name: Place(**place) for name, place in (self.parts or {}).items()}

    def as_stored(self) -> dict[str, Any]:
        optional = ("parts", "pointer")
        return asdict(self, filter=lambda field, v: field.name not in optional or v is not None)

    def read(self, left_out: LeftOut) -> Content:
        if not (path := Path(self.path)).exists():
            raise no_such_path(path)
        if path.is_dir() != (self.kind == "directory"):
            other = "directory" if path.is_dir() else "file"
            raise ConfigError(f"{path} is a {other}; under [artifact], name it as `{other}`")
        if self.kind == "directory":
            if self.exclude is None:
                return read_directory(path, skip=left_out.skips)
            return read_directory(path, self.exclude, skip=left_out.skips)
        if self.pointer is not None:
            return texts_in([open_field(path, self.pointer)])[self.pointer]
        text = read_text(path)
        return text.replace("\r\n", "\n") if is_crlf(path.read_bytes()) else text


def source_of(config: Config, instead: Table | None = None) -> Source | None:
    """The file, directory or parts that [artifact] names, or that the table `instead` does."""
    artifact = instead or config.artifact
    if "parts" in artifact:
        parts = {name: asdict(place) for name, place in places_of(config).items()}
        return Source("parts", str(config.folder.resolve()), parts=parts)
    if "file" in artifact:
        path = config.folder / artifact["file"]
        # Another version of the config's file has the prompt in the same field. A result is text.
        is_alike = path.suffix.lower() == Path(config.artifact.get("file", "")).suffix.lower()
        pointer = config.artifact.get("pointer") if is_alike else None
        return Source("file", str(path.resolve()), pointer=pointer)
    if "directory" not in artifact:
        return None
    strategy = config.artifact.get("strategy")
    exclude = strategy.get("exclude") if isinstance(strategy, dict) else None
    if exclude is not None and not (
        isinstance(exclude, list) and all(isinstance(pattern, str) for pattern in exclude)
    ):
        raise ConfigError(f"exclude must be a list of patterns, not {exclude!r}")
    return Source("directory", str((config.folder / artifact["directory"]).resolve()), exclude)


def digest_of(content: Content) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def contexts_of(files: list[PartFile]) -> dict[str, str]:
    """For each part, a digest of the rest of its string, which shows if a passage has grown."""
    return {name: digest_of(file.around(name)) for file in files for name in file.passages}


def save_result(
    result: EvolutionResult, source: Source | None, run_dir: Path, aside: bool = False
) -> Path:
    """Write a copy of the result into the run directory, and return where.

    `aside` is for the best so far of a later attempt, which must not replace a finished result.
    """
    path = result_path(source, run_dir)
    unfinished = path.with_name(f"unfinished{path.suffix}")
    if unfinished.is_dir():
        shutil.rmtree(unfinished)
    unfinished.unlink(missing_ok=True)
    path = unfinished if aside else path
    if source and source.kind == "directory":
        shutil.rmtree(path, ignore_errors=True)
        write_directory(result.state, path)
    elif source and source.kind == "parts":
        shutil.rmtree(path, ignore_errors=True)
        write_copies(RenderedParts(result.rendered).parts, path)
    else:
        path.write_bytes(result.rendered.encode(errors="replace"))
    return path


def result_path(source: Source | None, run_dir: Path) -> Path:
    if source and source.kind != "file":
        return run_dir / "result"
    suffix = Path(source.path).suffix if source and source.pointer is None else ".txt"
    return run_dir / f"result{suffix}"


def is_crlf(data: bytes) -> bool:
    return 0 < data.count(b"\r\n") == data.count(b"\n")
