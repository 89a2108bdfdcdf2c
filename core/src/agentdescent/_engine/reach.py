"""The user's code and constants that a function refers to, found without running any of it."""

from __future__ import annotations

import dis
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from inspect import getattr_static
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from agentdescent._contracts.encoding import plain

_VARIABLE_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_ASSIGNMENTS = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
_MUTATORS = ("add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update")
_INSTALLED = {"site-packages", "dist-packages"}
_MOST_FOLLOWED = 1000
"""A larger container is data. Looking into each of its objects would delay the start of a run."""

# A value, and the names of the attributes that the code which refers to it may read.
_Reference = tuple[Any, tuple[str, ...]]


def body_of(code: CodeType) -> list[Any]:
    constants = [body_of(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


def reach_of(function: Any) -> Iterator[Any]:
    """Its code, and the user's functions and data that it reads, directly or through others.

    What a function itself changes, such as a counter or a cache, is left out.
    """
    pending: list[_Reference] = [(function, ())]
    seen: dict[object, object] = {}  # It holds each value, so that no id is used twice.
    while pending:
        value, attributes = pending.pop()
        if isinstance(value, str | int | float | bytes | set | frozenset | PurePath | None):
            yield plain(value)
        elif isinstance(value, re.Pattern):
            yield value.pattern, value.flags
        elif (key := _key(value, attributes)) not in seen:
            seen[key] = value
            code = value.__func__ if isinstance(value, MethodType) else value
            if isinstance(code, FunctionType):
                if code.__module__ == function.__module__ or _is_the_users(code.__module__):
                    yield body_of(code.__code__)
                    pending += _read_by(code, getattr(value, "__self__", None))
            elif isinstance(value, dict | list | tuple) and len(value) > _MOST_FOLLOWED:
                with suppress(RecursionError):  # It holds itself.
                    yield plain(value, lambda _: None)
            else:
                pending += ((part, attributes) for part in _parts(value, attributes))


def _key(value: Any, attributes: tuple[str, ...]) -> object:
    if isinstance(value, MethodType):
        return id(value.__func__), id(value.__self__)
    return id(value), () if isinstance(value, FunctionType) else attributes


def _read_by(function: FunctionType, owner: Any) -> list[_Reference]:
    steps = [*_steps(function.__code__)]
    changed = _changed(steps)
    variables = {
        step.argval: function.__globals__.get(step.argval)
        for step in steps
        if step.opname == "LOAD_GLOBAL"
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            variables[name] = cell.cell_contents
    values = [owner, function.__defaults__, function.__kwdefaults__]
    values += [value for name, value in variables.items() if name not in changed]
    attributes = {step.argval for step in steps if step.opname in _ATTRIBUTE_LOADS} - changed
    return [(value, (*sorted(attributes), "__call__")) for value in values]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _steps(each)


def _changed(steps: list[dis.Instruction]) -> set[str]:
    """The names that are assigned, and those that begin `name[key] = ` or `name.append`."""
    starts = {
        _start(step)
        for step in steps
        if step.opname == "STORE_SUBSCR"
        or (step.opname in _ATTRIBUTE_LOADS and step.argval in _MUTATORS)
    }
    return {
        step.argval
        for step in steps
        if step.opname in _ASSIGNMENTS
        or (step.opname in (*_VARIABLE_LOADS, *_ATTRIBUTE_LOADS) and _start(step) in starts)
    }


def _start(step: dis.Instruction) -> object:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _parts(value: Any, attributes: tuple[str, ...]) -> list[Any]:
    """What a container holds, or these attributes of the user's module, class or object."""
    if isinstance(value, dict):
        return [part for item in [*value.items()] for part in item]
    if isinstance(value, list | tuple):
        return [*value]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, ModuleType):
        module = value.__name__
    elif isinstance(value, type):
        module, attributes = value.__module__, (*attributes, "__init__")
    elif _is_ours(type(value).__module__) and hasattr(type(value), "identity"):
        return [plain(value.identity)]  # such as a model or a judge that the function calls
    else:
        module = type(value).__module__
    names = attributes if _is_the_users(module) else ("__wrapped__",)
    return [_attribute(value, name) for name in names]


def _attribute(owner: Any, name: str) -> Any:
    found = getattr_static(owner, name, None)
    if isinstance(found, property | staticmethod | classmethod):
        found = found.fget if isinstance(found, property) else found.__func__
    is_a_method = isinstance(found, FunctionType) and not isinstance(owner, ModuleType)
    return MethodType(found, owner) if is_a_method else found


def _is_ours(module: str | None) -> bool:
    return re.split(r"[._]", str(module))[0] == "agentdescent"


def _is_the_users(module: str | None) -> bool:
    if str(module).partition(".")[0] in sys.stdlib_module_names or _is_ours(module):
        return False
    file = getattr(sys.modules.get(str(module)), "__file__", None) or ""
    return _INSTALLED.isdisjoint(PurePath(file).parts)
