"""Gives a file new content, and keeps its owner, group, mode and hard links."""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentdescent import ConfigError


def check_overwrite(path: Path, mode: int) -> None:
    """Raise `ConfigError` unless `overwrite` would succeed. It changes nothing."""
    if _can_replace(path):
        return
    status = path.stat()
    try:
        path.open("r+b").close()
        # Only the owner can change the mode, or restore the set-id bits that a write clears.
        if mode != mode_of(path) or mode & (stat.S_ISUID | stat.S_ISGID):
            path.chmod(mode_of(path))
    except PermissionError as error:
        lost = "hard links" if status.st_nlink > 1 else "owner and group"
        raise ConfigError(
            f"you may not change {path} (owner {status.st_uid}, group {status.st_gid}, "
            f"{stat.filemode(status.st_mode)}), and no new file could take its place with the "
            f"same {lost}, so nothing was written; get write access, or apply as its owner"
        ) from error


def overwrite(path: Path, data: bytes, mode: int) -> None:
    """Rename a new file into place, which is atomic, or else write into the file itself."""
    if not _can_replace(path):
        with path.open("r+b") as file:
            file.write(data)
            file.truncate()
        if mode_of(path) != mode:
            path.chmod(mode)
        return
    with _draft_of(path) as draft:
        draft.write_bytes(data)
        shutil.copystat(path, draft)  # This brings access lists and extended attributes.
        draft.chmod(mode)
        os.utime(draft)
        draft.replace(path)


def mode_of(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def share_owner(original: Path, path: Path) -> None:
    """Give a new file the owner and group of another, if this user may."""
    with suppress(OSError):
        _copy_owner(original, path)


def _can_replace(path: Path) -> bool:
    if path.stat().st_nlink > 1:
        return False
    try:
        with _draft_of(path):
            return True
    except OSError:
        return False


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """An empty file beside `path`, with its owner and group."""
    handle, name = tempfile.mkstemp(prefix=".agentdescent-", dir=path.parent)
    os.close(handle)
    try:
        _copy_owner(path, Path(name))
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def _copy_owner(original: Path, path: Path) -> None:
    wanted, now = original.lstat(), path.lstat()
    if (wanted.st_uid, wanted.st_gid) != (now.st_uid, now.st_gid):
        os.lchown(path, wanted.st_uid, wanted.st_gid)
