"""The user's own file or directory: read as a run's seed, and replaced by its result."""

from __future__ import annotations

import codecs
import hashlib
import itertools
import json
import shutil
import tempfile
from pathlib import Path
from typing import Literal

from attrs import frozen

from agentdescent import ConfigError, EvolutionResult
from agentdescent_cli._config.schema import Config, no_such_path, read_text
from agentdescent_files import read_directory, write_directory

Content = str | dict[str, str]


@frozen
class Source:
    """Stored with a run, so its fields are part of the run's format."""

    kind: Literal["file", "directory"]
    path: str
    exclude: list[str] | None = None

    def read(self) -> Content:
        if not (path := Path(self.path)).exists():
            raise no_such_path(path)
        if path.is_dir() != (self.kind == "directory"):
            other = "directory" if path.is_dir() else "file"
            raise ConfigError(f"{path} is a {other}; under [artifact], name it as `{other}`")
        if self.kind == "directory":
            return read_directory(path, *[self.exclude] if self.exclude is not None else [])
        text = read_text(path)
        return text.replace("\r\n", "\n") if _is_crlf(path.read_bytes()) else text

    def content_of(self, result: EvolutionResult) -> Content:
        return result.state if self.kind == "directory" else result.rendered

    def replace(self, old: Content, new: Content) -> Path:
        """Build the new version beside the old, rename it into place, and return the backup."""
        path = Path(self.path)
        backup = _unused(path.with_name(f"{path.name}.bak"))
        with tempfile.TemporaryDirectory(prefix=".agentdescent-", dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            if isinstance(new, str):
                draft.write_bytes(_encoded_like(path.read_bytes(), new))
                shutil.copymode(path, draft)
                shutil.copy2(path, backup)
                draft.replace(path)
            else:
                shutil.copytree(path, draft, symlinks=True)
                write_directory(new, draft, previous=dict(old))  # type: ignore[arg-type]
                _swap(draft, path, backup)
        return backup


def source_of(config: Config) -> Source | None:
    artifact = config.artifact
    if "file" in artifact:
        return Source("file", str((config.folder / artifact["file"]).resolve()))
    if "directory" not in artifact:
        return None
    strategy = artifact.get("strategy")
    exclude = strategy.get("exclude") if isinstance(strategy, dict) else None
    return Source("directory", str((config.folder / artifact["directory"]).resolve()), exclude)


def digest_of(content: Content) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def save_result(result: EvolutionResult, source: Source | None, run_dir: Path) -> Path:
    """Write a copy of the result into the run directory, and return where."""
    path = result_path(source, run_dir)
    if source and source.kind == "directory":
        shutil.rmtree(path, ignore_errors=True)
        write_directory(result.state, path)
    else:
        path.write_bytes(result.rendered.encode(errors="replace"))
    return path


def result_path(source: Source | None, run_dir: Path) -> Path:
    if source and source.kind == "directory":
        return run_dir / "result"
    return run_dir / f"result{Path(source.path).suffix if source else '.txt'}"


def _is_crlf(data: bytes) -> bool:
    return 0 < data.count(b"\r\n") == data.count(b"\n")


def _encoded_like(old: bytes, text: str) -> bytes:
    if _is_crlf(old):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8", "replace")


def _swap(draft: Path, path: Path, backup: Path) -> None:
    path.rename(backup)
    try:
        draft.rename(path)
    except BaseException:
        backup.rename(path)
        raise


def _unused(path: Path) -> Path:
    names = itertools.chain([path], (Path(f"{path}{n}") for n in itertools.count(2)))
    return next(name for name in names if not name.exists() and not name.is_symlink())
