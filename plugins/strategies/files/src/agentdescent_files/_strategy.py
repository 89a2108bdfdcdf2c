"""The `files` strategy."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache

from agentdescent import BaseStrategy, ConfigError, ProposalRefused, Rendered
from agentdescent_files._disk import read_directory
from agentdescent_files._edits import INSTRUCTIONS, edited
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
from agentdescent_files._reserved import RESERVED, collides
from agentdescent_files._syntax import compile_python


class RenderedFiles(Rendered):
    """A rendering whose `state` is a directory, ready for `write_directory`."""


class Files(BaseStrategy):
    """A directory, such as a skill folder or an agent's source, edited file by file.

    The run begins with what `directory` holds, less the paths and names that match a pattern in
    `exclude`, and never writes to it. `max_chars` caps the rendering.
    """

    kind = "code"
    instructions = INSTRUCTIONS

    def __init__(
        self,
        directory: str | os.PathLike[str] | None = None,
        exclude: Sequence[str] = DEFAULT_EXCLUDE,
        max_chars: int | None = None,
    ) -> None:
        if not isinstance(exclude, list | tuple) or not all(isinstance(p, str) for p in exclude):
            raise ConfigError(f"exclude must be a list of patterns, not {exclude!r}")
        if max_chars is not None and max_chars < 1:
            raise ConfigError(f"max_chars must be at least 1, not {max_chars}")
        self.directory = directory
        self.exclude = tuple(exclude)
        self.max_chars = max_chars
        self._reserved = RESERVED.get()
        self._seed: dict[str, str] = {}
        if directory is not None:
            self._seed = read_directory(directory, exclude, skip=self._reserved.__contains__)

    def initial(self) -> dict[str, str]:
        return dict(self._seed)

    def render(self, state: State) -> RenderedFiles:
        entries = sorted((path, kind) for kind, path in map(split_key, state) if kind != EXECUTABLE)
        return RenderedFiles("\n".join(entry_of(state, *entry) for entry in entries), state)

    def edits(self, state: State, proposal: str) -> dict[str, str | None]:
        after = edited(state, proposal)
        return {
            key: after.get(key) for key in {**state, **after} if after.get(key) != state.get(key)
        }

    def validate(self, state: State) -> None:
        """Refuse an unsafe, excluded or reserved path, and Python that does not compile."""
        check_layout(state)
        for key, text in state.items():
            kind, path = split_key(key)
            if is_excluded(path, tuple(self.exclude)):
                raise ProposalRefused("unsafe-path", f"{path!r} is excluded")
            if self._reserved and collides(path, self._reserved):
                raise ProposalRefused("unsafe-path", f"{path!r} is reserved; use another path")
            if not text.isascii():
                _check_text(path, text)
            if not kind and path.endswith(".py"):
                _check_python(path, text)


def entry_of(state: State, path: str, kind: str) -> str:
    named = f'path="{path}"' + (" executable" if EXECUTABLE + path in state else "")
    value = state[kind + path]
    if kind == LINK:
        return f'<link {named} to="{value}"/>'
    if kind == BINARY:  # Scores are cached by rendering, so different bytes must render apart.
        return f'<binary {named} digest="{_digest(value)}"/>'
    return f"<file {named}>\n{value}</file>"


@lru_cache(maxsize=256)
def _digest(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()[:16]


def _check_text(path: str, text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ProposalRefused("not-text", f"{path}: {error.reason}") from error


@lru_cache(maxsize=1024)  # An edit leaves most files as they were.
def _check_python(path: str, source: str) -> None:
    try:
        compile_python(path, source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProposalRefused("syntax-error", f"{path} does not compile: {error}") from error
