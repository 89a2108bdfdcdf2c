"""Paths in the directory that belong to the caller, and not to the artifact."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

RESERVED: ContextVar[frozenset[str]] = ContextVar("reserved", default=frozenset())


@contextmanager
def reserving(paths: Iterable[str]) -> Iterator[None]:
    """Keep these relative paths out of each `Files` that is built in this block.

    It does not read them, and refuses an edit that would create them. Unlike `exclude`, they are
    exact paths and no part of a run's identity, so the run still resumes when they change.
    """
    token = RESERVED.set(RESERVED.get().union(paths))
    try:
        yield
    finally:
        RESERVED.reset(token)


def collides(path: str, reserved: Iterable[str]) -> bool:
    """Whether a file at `path` would be a reserved path, lie under one, or replace its folder."""
    return any(f"{path}/".startswith(f"{r}/") or r.startswith(f"{path}/") for r in reserved)
