"""Copies the old version before anything is written."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Iterable
from pathlib import Path

from agentdescent_cli._applying.overwrite import share_owner


def back_up(path: Path, folder: Path, only: Iterable[str] | None = None) -> Path:
    """Copy a file or a directory to a new `NAME.bak` in `folder`. `only` picks files from it."""
    names = (f"{path.name}.bak{number}" for number in itertools.chain([""], itertools.count(2)))
    backup = next(p for p in map(folder.joinpath, names) if not (p.exists() or p.is_symlink()))
    wanted = None
    if only is not None:
        wanted = {path / step for name in only for step in (Path(name), *Path(name).parents)}
    try:
        _copy(path, backup, wanted)
    except BaseException:  # Half a backup must not pass for a whole one.
        if backup.is_dir():
            shutil.rmtree(backup, ignore_errors=True)
        elif backup.exists():
            backup.unlink()
        raise
    return backup


def _copy(path: Path, copy: Path, wanted: set[Path] | None) -> None:
    if path.is_symlink() or path.is_file():
        shutil.copyfile(path, copy, follow_symlinks=False)
    elif path.is_dir():
        copy.mkdir(mode=0o700)
        for entry in path.iterdir():
            if wanted is None or entry in wanted:
                _copy(entry, copy / entry.name, wanted)
    else:  # A socket or a pipe has no content to keep.
        return
    share_owner(path, copy)
    shutil.copystat(path, copy, follow_symlinks=False)
