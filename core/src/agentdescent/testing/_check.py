"""A check, and the policy that it examines."""

from __future__ import annotations

import copy
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from attrs import field, frozen

from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.seats import install_policy
from agentdescent._plugins.resolve import resolve
from agentdescent.testing._builders import make_verifier
from agentdescent.testing._world import merger


class ConformanceError(AssertionError):
    """A policy failed a check. The message names the check and says what was seen."""


class Breach(Exception):
    """What a check saw, on its way to becoming a `ConformanceError`."""


class Inapplicable(Exception):
    """The check has nothing to say about this policy."""


@frozen
class Subject:
    """Makes the policy under test anew, so that no check sees another's traces."""

    seat: str
    spec: Any
    options: Mapping[str, Any]

    def build(self) -> Any:
        if isinstance(self.spec, str | Mapping):
            return resolve(self.seat, self.spec, model=merger)
        return self.spec() if callable(self.spec) else copy.deepcopy(self.spec)

    def installed(self) -> Any:
        return install_policy(self.build(), make_verifier(), AggregatorConfig())


@frozen
class Check:
    """One rule of a seat's contract. Call it with a policy, as `check_policy` takes one.

    The call raises `ConformanceError`, or returns whether the rule applied to that policy.
    """

    seat: str
    _examine: Callable[[Subject], None] = field(repr=lambda examine: examine.__name__)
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


def only_if(condition: object) -> None:
    if not condition:
        raise Inapplicable


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Breach(otherwise)


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seed the global generators for a while, which shows up whoever draws from them."""
    plain, numpy = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(numpy)
