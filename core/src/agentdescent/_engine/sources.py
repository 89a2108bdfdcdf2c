"""Digests of the code behind a solver or a scorer, since its name may outlast an edit."""

from __future__ import annotations

import functools
import inspect
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

from agentdescent._abilities.callables import HasIdentity
from agentdescent._abilities.lookup import declared
from agentdescent._abilities.sources import HasSourceFiles
from agentdescent._contracts.encoding import content_digest, digest_bytes
from agentdescent._engine.reach import body_of, reach_of


def source_digests(callee: Any) -> dict[str, str]:
    """`files` covers its source files, `body` its own code, and `reach` what that refers to.

    Bytecode differs between versions of Python, so the last two are named with the version.
    """
    digests = {}
    if files := declared(callee, HasSourceFiles):
        digests["files"] = content_digest([*map(_file_digest, files)])
    while isinstance(callee, functools.partial):
        callee = callee.func
    if callable(callee) and not inspect.isroutine(callee):
        callee = callee.__call__
    function = callee.__func__ if inspect.ismethod(callee) else callee
    if isinstance(function, FunctionType) and not declared(callee, HasIdentity):
        version = sys.implementation.cache_tag
        digests[f"body.{version}"] = content_digest(body_of(function.__code__))
        digests[f"reach.{version}"] = content_digest([*reach_of(callee)])
    return digests


def edited_parts(before: dict[str, str], after: dict[str, str]) -> set[str]:
    shared = before.keys() & after.keys()
    return {name.partition(".")[0] for name in shared if before[name] != after[name]}


def as_first_stored(stored: dict[str, str], present: dict[str, str]) -> dict[str, str]:
    """For a run that is resumed. If its code was edited on the way, no code matches all of it."""
    return {
        name: old if present.get(name, old) == old else "edited" for name, old in stored.items()
    }


def _file_digest(path: Path) -> str | None:
    with suppress(OSError):  # The call that needs it will say what is wrong.
        return digest_bytes(Path(path).read_bytes())
    return None
