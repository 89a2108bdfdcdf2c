"""Between a directory on disk and a state."""

from __future__ import annotations

import os
import stat
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentdescent import ConfigError, ProposalRefused
from agentdescent_files._layout import (
    BINARY,
    DEFAULT_EXCLUDE,
    EXECUTABLE,
    LINK,
    State,
    check_layout,
    is_excluded,
    split_key,
)


def read_directory(
    directory: str | os.PathLike[str],
    exclude: Sequence[str] = DEFAULT_EXCLUDE,
    *,
    skip: Callable[[str], bool] | None = None,
) -> dict[str, str]:
    """A directory as a state, from which `write_directory` restores it byte for byte.

    A UTF-8 file is `path: text`. Other files are kept under `/binary/PATH` in base 64, links
    under `/link/PATH` and executable bits under `/executable/PATH`. A directory that cannot be
    read, or has a link that leads out of it, raises `ConfigError`. `skip` is asked about the
    relative path of each file and folder that is not excluded, and leaves it out by returning true.
    """
    root, state = Path(directory), {}
    try:
        for name in _walk(root, "", tuple(exclude), skip):
            state.update(_entries(root / name, name))
        check_layout(state)
    except OSError as error:
        raise ConfigError(f"cannot read {error.filename}: {error.strerror}") from error
    except ProposalRefused as refusal:
        raise ConfigError(f"in {root}, {refusal.detail}; mend it or exclude it") from refusal
    return state


def write_directory(
    state: State, directory: str | os.PathLike[str], *, previous: State | None = None
) -> None:
    """Write a state's files into a directory, creating it if need be.

    If the directory holds the state `previous`, only the difference is written or deleted. Files
    in neither state are left alone. A path that leaves the directory, by `..` or by a link in the
    state or on disk, raises `ProposalRefused` before anything is written.
    """
    root, previous = Path(directory), previous or {}
    check_layout(state)
    check_layout(previous)
    changed = [key for key in {**previous, **state} if state.get(key) != previous.get(key)]
    names = sorted({split_key(key)[1] for key in changed})
    for name in names:
        if any((root / folder).is_symlink() for folder in Path(name).parents[:-1]):
            raise ProposalRefused("unsafe-path", f"{name!r} is behind a link in {root}")
    root.mkdir(parents=True, exist_ok=True)
    for name in names:
        if not _holds(state, name):
            _delete(root, name)
    for name in names:
        if _holds(state, name):
            _write(state, name, root / name)


def _walk(
    root: Path, folder: str, exclude: tuple[str, ...], skip: Callable[[str], bool] | None
) -> Iterator[str]:
    for path in sorted((root / folder).iterdir()):
        if is_excluded(name := folder + path.name, exclude) or (skip and skip(name)):
            continue
        if path.is_symlink() or path.is_file():
            yield name
        else:
            yield from _walk(root, f"{name}/", exclude, skip)


def _entries(path: Path, name: str) -> dict[str, str]:
    if path.is_symlink():
        return {LINK + name: str(path.readlink())}
    data = path.read_bytes()
    mode = {EXECUTABLE + name: "yes"} if path.stat().st_mode & stat.S_IXUSR else {}
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return {name: data.decode(), **mode}
    return {BINARY + name: b64encode(data).decode(), **mode}


def _holds(state: State, name: str) -> bool:
    return any(kind + name in state for kind in ("", BINARY, LINK))


def _delete(root: Path, name: str) -> None:
    (root / name).unlink(missing_ok=True)
    with suppress(OSError):  # This stops at the first folder that still holds something.
        for folder in Path(name).parents[:-1]:
            (root / folder).rmdir()


def _write(state: State, name: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    old_mode = path.stat().st_mode if path.is_file() and not path.is_symlink() else None
    path.unlink(missing_ok=True)  # Writing in place would follow a hard or symbolic link.
    if LINK + name in state:
        path.symlink_to(state[LINK + name])
        return
    path.write_bytes(state[name].encode() if name in state else b64decode(state[BINARY + name]))
    mode = stat.S_IMODE(old_mode or path.stat().st_mode)
    if (EXECUTABLE + name in state) != bool(mode & stat.S_IXUSR):
        mode = mode & ~0o111 if mode & stat.S_IXUSR else mode | (mode & 0o444) >> 2
    path.chmod(mode)
