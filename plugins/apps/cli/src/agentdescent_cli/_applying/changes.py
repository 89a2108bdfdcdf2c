"""The changes that turn the user's files into a result. All of them are made, or none."""

from __future__ import annotations

import codecs
import os
import shutil
import stat
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from attrs import Factory, frozen

from agentdescent import ConfigError
from agentdescent_cli._applying.overwrite import check_overwrite, mode_of, overwrite, share_owner
from agentdescent_cli._left_out import path_of
from agentdescent_cli._parts.files import open_field
from agentdescent_cli._source import is_crlf
from agentdescent_files import write_directory


@frozen
class Changes:
    """`rewritten` has each file's new bytes and mode, and `added` has a finished draft of each."""

    root: Path
    rewritten: dict[Path, tuple[bytes, int]]
    removed: list[Path] = Factory(list)
    added: dict[Path, Path] = Factory(dict)

    def check(self) -> None:
        """Raise `ConfigError` for a change that would fail, or would lose something."""
        for path, (_, mode) in self.rewritten.items():
            check_overwrite(path, mode)
        for path in self.added:
            if os.path.lexists(path) and not any(p.is_relative_to(path) for p in self.removed):
                raise ConfigError(f"{path} is in the way of a new file, so nothing was written")

    def make(self) -> None:
        with ExitStack() as cleanup, ExitStack() as undo:
            if self.removed:
                aside = tempfile.TemporaryDirectory(prefix=".agentdescent-", dir=self.root)
                cleanup.callback(aside.cleanup)
                for number, path in enumerate(self.removed):
                    undo.callback(shutil.move, shutil.move(path, f"{aside.name}/{number}"), path)
            for path, draft in self.added.items():
                _add(draft, path, undo)
            for path, (data, mode) in self.rewritten.items():
                undo.callback(_restore, path, path.read_bytes(), mode_of(path))
                overwrite(path, data, mode)
            undo.pop_all()
        for path in self.removed:
            with suppress(OSError):  # This stops at the first folder that still holds something.
                for folder in path.relative_to(self.root).parents[:-1]:
                    (self.root / folder).rmdir()


def file_changes(path: Path, text: str, pointer: str | None = None) -> Changes:
    """The file keeps its byte-order mark and its line endings, and all around the pointer."""
    if pointer is not None:
        data = open_field(path, pointer).with_texts({pointer: text})
        return Changes(path.parent, {path: (data, mode_of(path))})
    old = path.read_bytes()
    if is_crlf(old):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    data = text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8", "replace")
    return Changes(path.parent, {path: (data, mode_of(path))})


def directory_changes(
    root: Path, old: Mapping[str, str], new: Mapping[str, str], drafts: Path
) -> Changes:
    """`root` holds the state `old`. The new files are drafted in the empty folder `drafts`."""
    before, after = set(map(path_of, old)), set(map(path_of, new))
    changed = {path_of(key) for key in {**old, **new} if old.get(key) != new.get(key)}
    write_directory({key: text for key, text in new.items() if path_of(key) in changed}, drafts)
    changes = Changes(root, {})
    for name in sorted(changed):
        path, draft = root / name, drafts / name
        if name in before and name in after and not (path.is_symlink() or draft.is_symlink()):
            changes.rewritten[path] = (draft.read_bytes(), _mode_for(path, draft))
            continue
        if name in before:
            changes.removed.append(path)
        if name in after:
            changes.added[path] = draft
    _check_shared(changes, [root / name for name in sorted(before & after)])
    return changes


def _check_shared(changes: Changes, kept: list[Path]) -> None:
    """Two names of one file cannot have different contents."""
    first: dict[tuple[int, int], Path] = {}
    for path in kept:
        if (status := path.lstat()).st_nlink > 1:
            twin = first.setdefault((status.st_dev, status.st_ino), path)
            if changes.rewritten.get(twin) != changes.rewritten.get(path):
                raise ConfigError(
                    f"{twin} and {path} are hard links to one file, but they differ in the "
                    "result, so nothing was written; replace one of them with a copy"
                )


def _mode_for(path: Path, draft: Path) -> int:
    """The file's own mode, made executable or not as the draft is."""
    mode = mode_of(path)
    if (mode ^ mode_of(draft)) & stat.S_IXUSR:
        return mode & ~0o111 if mode & stat.S_IXUSR else mode | (mode & 0o444) >> 2
    return mode


def _add(draft: Path, path: Path, undo: ExitStack) -> None:
    if path.is_dir():  # The result has a file in place of a folder, whose files are gone by now.
        for folder in sorted([path, *path.rglob("*")], reverse=True):
            mode = mode_of(folder)
            folder.rmdir()
            undo.callback(folder.mkdir, mode)
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            undo.callback(folder.rmdir)
            share_owner(folder.parent, folder)
    undo.callback(path.unlink, missing_ok=True)
    shutil.copy(draft, path, follow_symlinks=False)
    share_owner(path.parent, path)


def _restore(path: Path, data: bytes, mode: int) -> None:
    if (path.read_bytes(), mode_of(path)) != (data, mode):
        overwrite(path, data, mode)
