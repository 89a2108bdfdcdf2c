"""Digests of the code behind a solver or a scorer, since its name may outlast an edit."""

from __future__ import annotations

import dis
import functools
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from agentdescent._abilities.callables import HasIdentity
from agentdescent._abilities.lookup import declared
from agentdescent._abilities.sources import HasSourceFiles
from agentdescent._contracts.encoding import content_digest, digest_bytes


def source_digests(callee: Any) -> dict[str, str]:
    """`files` covers its source files, `body` its own code, and `reach` what that refers to.

    Bytecode differs between versions of Python, so the last two are named with the version.
    """
    digests = {}
    if files := declared(callee, HasSourceFiles):
        digests["files"] = content_digest([*map(_file_digest, files)])
    while isinstance(callee, functools.partial):
        callee = callee.func
    function = callee.__func__ if inspect.ismethod(callee) else callee
    if isinstance(function, FunctionType) and not declared(callee, HasIdentity):
        version = sys.implementation.cache_tag
        digests[f"body.{version}"] = content_digest(_body(function.__code__))
        digests[f"reach.{version}"] = content_digest([*_reach(function, set())])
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


def _body(code: CodeType) -> list[Any]:
    constants = [_body(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


def _names(code: CodeType, *operations: str) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names(each, *operations)


def _reach(function: FunctionType, seen: set[FunctionType]) -> Iterator[Any]:
    """Its code, and the texts, numbers and functions of its own module that it uses."""
    seen.add(function)
    yield _body(code := function.__code__)
    variables = {name: function.__globals__.get(name) for name in _names(code, "LOAD_GLOBAL")}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            variables[name] = cell.cell_contents
    counters = {*_names(code, "STORE_GLOBAL", "STORE_DEREF")}
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    values += [value for name, value in variables.items() if name not in counters]
    for value in values:
        if isinstance(value, str | int | float):
            yield value
        elif isinstance(value, FunctionType) and value not in seen:
            yield from _reach(value, seen) if value.__module__ == function.__module__ else ()
