"""A check, the subject that it examines, and the helpers that checks are written with."""

from __future__ import annotations

import asyncio
import copy
import functools
import inspect
import math
import numbers
import random
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from attrs import field, frozen

from agentdescent._abilities.lookup import supports
from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.seats import install_policy
from agentdescent._plugins.resolve import resolve
from agentdescent.testing._builders import make_verifier
from agentdescent.testing._world import merger

# These may hold clients, locks or processes, which cannot be copied.
_NEVER_COPIED = ("scorer", "model", "executor", "verifier")


class ConformanceError(AssertionError):
    """A policy failed a check. The message names the check and says what was seen."""


class Breach(Exception):
    """A check saw its rule broken. `Check` turns this into a `ConformanceError`."""


class Inapplicable(Exception):
    """The check does not apply to this subject."""


@frozen
class Subject:
    """Builds the thing under test for each use, so that one check cannot affect another."""

    seat: str
    spec: Any
    options: Mapping[str, Any]

    def build(self) -> Any:
        if isinstance(self.spec, str | Mapping):
            model = self.options.get("model") if self.seat == "scorer" else merger
            return resolve(self.seat, self.spec, model=model)
        if self.seat in _NEVER_COPIED:
            return self.spec() if _is_factory(self.spec) else self.spec
        return self.spec() if callable(self.spec) else copy.deepcopy(self.spec)

    def installed(self) -> Any:
        return install_policy(self.build(), make_verifier(), AggregatorConfig())


def _is_factory(spec: Any) -> bool:
    """A scorer or a model is callable too, but unlike a factory it needs arguments."""
    if isinstance(spec, type) or not callable(spec):
        return isinstance(spec, type)
    parameters = inspect.signature(spec).parameters.values()
    return all(p.default is not p.empty or p.kind is p.VAR_KEYWORD for p in parameters)


Examine = Callable[[Subject], None]


@frozen
class Check:
    """One rule of a seat's contract. Call it with a policy, as `check_policy` takes one.

    The call raises `ConformanceError`, or returns whether the rule applied to that policy.
    """

    seat: str
    _examine: Examine = field(repr=lambda examine: examine.__name__)
    _options: Mapping[str, Any] = field(factory=dict, repr=False, hash=False)

    @property
    def name(self) -> str:
        return self._examine.__name__

    @property
    def rule(self) -> str:
        """What must hold, in a sentence."""
        return (self._examine.__doc__ or "").partition("\n")[0]

    def __call__(self, policy: Any) -> bool:
        try:
            self._examine(Subject(self.seat, policy, self._options))
        except Inapplicable:
            return False
        except Breach as breach:
            raise ConformanceError(f"{self.name}: {self.rule} But {breach}") from None
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ConformanceError(f"{self.name}: {self.rule} But it raised {cause}") from error
        return True


ABILITY_OF: dict[Examine, type] = {}
"""The optional ability that each check covers, for the checks that cover one."""


def covers(ability: type) -> Callable[[Examine], Examine]:
    """Mark a check that finds out for itself whether the subject has the ability."""

    def mark(examine: Examine) -> Examine:
        ABILITY_OF[examine] = ability
        return examine

    return mark


def if_it_has(
    ability: type, build: Callable[[Subject], Any] = Subject.build
) -> Callable[[Callable[[Subject, Any], None]], Examine]:
    """Apply a check only if what `build` returns has the ability, and pass that to the check."""

    def decorate(rule: Callable[[Subject, Any], None]) -> Examine:
        @functools.wraps(rule)
        def examine(subject: Subject) -> None:
            thing = build(subject)
            only_if(supports(thing, ability))
            rule(subject, thing)

        return covers(ability)(examine)

    return decorate


def only_if(condition: object) -> None:
    if not condition:
        raise Inapplicable


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Breach(otherwise)


def is_number(value: Any, least: float = 0, most: float = math.inf) -> bool:
    """Whether a value is a finite number within the limits."""
    if not isinstance(value, numbers.Real | np.bool_):
        return False
    return math.isfinite(value) and least <= float(value) <= most


def finished(value: Any) -> Any:
    """The result of a call to a function that may be `async`."""

    async def wait(awaitable: Awaitable[Any]) -> Any:
        return await awaitable

    return asyncio.run(wait(value)) if inspect.isawaitable(value) else value


def require_synchronous(returned: Any, method: str) -> None:
    """Fail if a method that nothing awaits returned a coroutine, whose body would never run."""
    if inspect.iscoroutine(returned):
        returned.close()
        raise Breach(f"{method}() is a coroutine, and nothing awaits it")


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seed the global generators temporarily, to expose a subject that draws from them."""
    plain, numpy = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(numpy)
