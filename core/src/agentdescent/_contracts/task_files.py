"""The files that a task comes with."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from agentdescent._contracts.errors import BackendError, ConfigError
from agentdescent._contracts.tasks import Task

_NEVER_COPIED = (".DS_Store", "__pycache__")


class TaskFiles(Mapping[str, str]):
    """A task's files, as the value of `meta["files"]`. It maps each one's path to a digest.

    So a task is known by what its files hold, wherever they lie. `paths` are files and folders
    under `root`, and keep those paths in a workspace. One that ends in `/.` stands for what the
    folder holds, without the folder. A path that is missing or leads out of `root`, even by a
    link, raises `ConfigError`. `sources` gives the file that each is copied from.
    """

    def __init__(self, paths: Iterable[str] = (), root: str | os.PathLike[str] = ".") -> None:
        self.sources: dict[str, Path] = {}
        top = _real(Path(root))
        try:
            for path in [paths] if isinstance(paths, str) else paths:
                for name, source in _named(path, top):
                    if self.sources.setdefault(name, source) != source:
                        raise ConfigError(f"two files would both be {name!r} in the workspace")
            self._digests = {name: _digest(self.sources[name]) for name in sorted(self.sources)}
        except OSError as error:
            raise ConfigError(f"cannot read {error.filename}: {error.strerror}") from error

    def __getitem__(self, name: str) -> str:
        return self._digests[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)

    def __repr__(self) -> str:
        return f"TaskFiles({[*self]})"

    def __str__(self) -> str:
        return ", ".join(self)

    def copy_to(self, directory: str | os.PathLike[str]) -> None:
        """Write a copy of each. If one has changed since it was read, raise `BackendError`."""
        for name, source in self.sources.items():
            copy = Path(directory, name)
            try:
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
                copy.chmod(0o755 if _is_executable(source) else 0o644)
            except OSError as error:
                raise BackendError(f"cannot copy {source}: {error.strerror}") from error
            if _digest(copy) != self[name]:
                raise BackendError(f"{source} has changed since the run began; restore it")


def files_of(task: Task) -> TaskFiles:
    """A task's files, of which there may be none."""
    files = task.meta.get("files") if task.meta else None
    return files if isinstance(files, TaskFiles) else _NONE


def _named(path: str, root: Path) -> Iterator[tuple[str, Path]]:
    relative = PurePosixPath(path)
    if not path.strip() or "\0" in path:
        raise ConfigError(f"{path!r} is not the path of a file")
    if relative.is_absolute() or ".." in relative.parts:
        raise ConfigError(f"the file {path!r} must be a path inside {root}, and start from there")
    base = root / relative if path.endswith("/.") and (root / relative).is_dir() else root
    for file in _files_in(root / relative, root, ()):
        yield file.relative_to(base).as_posix(), file


def _files_in(path: Path, root: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    real = _real(path)
    if not real.is_relative_to(root):
        raise ConfigError(f"{path} leads outside {root} by a link; copy the file there instead")
    if real in above:
        raise ConfigError(f"{path} is a link to a folder that holds it")
    if path.is_file():
        yield path
    elif path.is_dir():
        for entry in sorted(path.iterdir()):
            if entry.name not in _NEVER_COPIED:
                yield from _files_in(entry, root, (*above, real))
    else:
        raise ConfigError(f"{path} {'is not a plain file' if path.exists() else 'does not exist'}")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:20]
    return f"{digest} executable" if _is_executable(path) else digest


def _is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & stat.S_IXUSR)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.


_NONE = TaskFiles(root="/")
