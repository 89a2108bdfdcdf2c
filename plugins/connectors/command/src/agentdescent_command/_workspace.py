"""A fresh directory for one rollout, which is removed however the rollout ends."""

from __future__ import annotations

import atexit
import os
import re
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from agentdescent import ConfigError, report_warning
from agentdescent.workspaces import WorkspaceOutput
from agentdescent_command._child import kill_running
from agentdescent_command._watchdog import Watchdog

# With no order it waits for the agent's own watchdog. Only folders are made writable, since a
# file may be a hard link to one of the user's.
_REMOVE = """\
[ -n "$order" ] || sleep 1
rm -rf -- "$1" || { find "$1" -type d -exec chmod u+rwx {} ';'; rm -rf -- "$1"; }"""
_CACHES = (".git", ".venv", ".pytest_cache", "__pycache__", "node_modules")
_LONGEST_LABEL = 60

Stamps = dict[str, tuple[int, int]]


class Workspace:
    """It lies outside the project, where an agent that looks upwards finds nothing of the user's.

    If it fails, and there is a folder `keep_in`, it is moved there under a name with its `label`.
    """

    def __init__(self, label: str = "", keep_in: Path | None = None) -> None:
        scratch = Path(tempfile.mkdtemp(prefix="agentdescent-")).resolve()
        self._remove = weakref.finalize(self, Watchdog(_REMOVE, scratch).run)
        self._remove.atexit = False
        _open.add(self)
        self.path = scratch / "workspace"
        self.path.mkdir()
        self._label, self._keep_in = label, keep_in
        self._before: Stamps = {}

    def note_contents(self) -> None:
        """Remember the files as they are, before the command starts."""
        earlier = time.time() - 2  # A quick edit must not fall in the same tick of the clock.
        for name in _stamps(self.path):
            os.utime(self.path / name, (earlier, earlier))
        self._before = _stamps(self.path)

    def output(self, text: str) -> WorkspaceOutput:
        after = _stamps(self.path)
        written = sorted(name for name in after if after[name] != self._before.get(name))
        deleted = sorted(self._before.keys() - after.keys())
        return WorkspaceOutput(text, self.path, written, deleted, self.release)

    def release(self, failed: bool = False) -> None:
        if failed and self._keep_in and self._remove.alive:
            self._keep(self._keep_in)
        self._remove()

    def _keep(self, folder: Path) -> None:
        label = re.sub(r"[^\w-]+", "_", self._label)[:_LONGEST_LABEL]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            place = Path(tempfile.mkdtemp(prefix=f"{label}.", dir=folder))
            place.rmdir()
            shutil.move(self.path, place)
        except OSError as error:
            report_warning(f"not every failed workspace could be kept in {folder}: {error}")
        else:
            report_warning(f"the workspaces of failed rollouts are kept in {folder}")


class Awaiting:
    """A solver's workspaces that wait for a scorer, which may never come if the run stops."""

    def __init__(self) -> None:
        self._workspaces: weakref.WeakSet[Workspace] = weakref.WeakSet()
        self._runs = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> NoReturn:
        raise ConfigError(
            "the scorer could not reach a workspace in another process; remove the executor"
        )

    def add(self, workspace: Workspace) -> None:
        with self._lock:
            self._workspaces.add(workspace)

    @contextmanager
    def during_run(self) -> Iterator[None]:
        with self._lock:
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                left = [] if self._runs else list(self._workspaces)
            for workspace in left:
                workspace.release()


def _stamps(root: Path) -> Stamps:
    """Each file's size and time. No link is followed."""
    stamps: Stamps = {}
    for folder, folders, names in os.walk(root) if not root.is_symlink() else ():
        folders[:] = [name for name in folders if name not in _CACHES]
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):
                status = path.lstat()
                stamps[path.relative_to(root).as_posix()] = status.st_size, status.st_mtime_ns
    return stamps


_open: weakref.WeakSet[Workspace] = weakref.WeakSet()


@atexit.register
def _remove_open() -> None:
    for workspace in (workspaces := list(_open)):
        workspace._keep_in = None  # An agent that is killed here has not failed.
    kill_running()  # first, or an agent could write its folder anew
    for workspace in workspaces:
        workspace.release()
