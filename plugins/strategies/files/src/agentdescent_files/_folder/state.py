"""The keys of a search over a folder.

Beside the keys of a directory, `PATH//DIGEST/PLACE` holds an edit to the text under `PATH`. It
applies only while that text has this digest, so a file that is written anew sheds its edits.
`PATH//WORD` is a note about the seed. No path holds two slashes in a row.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from agentdescent_files._folder.common import Ops
from agentdescent_files._folder.markdown import MarkdownFile, is_markdown
from agentdescent_files._folder.text import TextFile
from agentdescent_files._layout import State

File = MarkdownFile | TextFile

MARK = "//"
# The pipeline's trust region admits no more by default.
_MOST_OPS = 6


class Tree:
    """A state, read as files with their edits."""

    def __init__(self, state: State) -> None:
        self.bases: dict[str, str] = {}
        self._edits: dict[str, dict[str, str]] = defaultdict(dict)
        for key, value in state.items():
            if MARK in key:
                prefix, _, place = key.rpartition("/")
                self._edits[prefix][place] = value
            else:
                self.bases[key] = value

    @property
    def paths(self) -> list[str]:
        """Those of the text files."""
        return [key for key in self.bases if not key.startswith("/")]

    def file(self, path: str) -> File:
        base = self.bases[path]
        return _file(path, base, tuple(self._edits[_prefix(path, base)].items()))

    def directory(self) -> dict[str, str]:
        """The state of the directory, with every edit made."""
        return self.bases | {path: self.file(path).text for path in self.paths}

    def keyed(self, path: str, ops: Mapping[str, str | None]) -> Ops:
        """A file's ops, under the keys of the state."""
        prefix = _prefix(path, self.bases[path])
        return {f"{prefix}/{place}": text for place, text in ops.items()}

    def edits_to(self, key: str, value: str | None) -> Ops:
        """The finest ops that give a key of the directory this value."""
        if value is None or key.startswith("/"):
            return {key: value}
        if key in self.bases:
            ops = self.file(key).edits_to(value)
            if ops is not None and len(ops) <= _MOST_OPS:
                return self.keyed(key, ops)
        # If the file had this text before, the edits that were made to it then must not return.
        prefix, unedited = _prefix(key, value), _file(key, value, ()).unedited
        return {key: value} | {f"{prefix}/{p}": unedited.get(p) for p in self._edits[prefix]}


@lru_cache(maxsize=4096)
def _prefix(path: str, base: str) -> str:
    return path + MARK + hashlib.sha256(base.encode(errors="replace")).hexdigest()[:6]


@lru_cache(maxsize=4096)  # An edit leaves most files as they were.
def _file(path: str, base: str, edits: tuple[tuple[str, str], ...]) -> File:
    return (MarkdownFile if is_markdown(path, base) else TextFile)(base, dict(edits))
