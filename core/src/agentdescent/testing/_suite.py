"""Runs a seat's checks, by hand or from pytest."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from agentdescent._contracts.errors import ConfigError, nearest_choice
from agentdescent.testing import (
    _aggregator,
    _aggregator_abilities,
    _any_policy,
    _artifact,
    _each_seat,
    _executor,
    _ingest,
    _model,
    _policy_abilities,
    _samples,
    _scorer,
    _strategy,
    _strategy_abilities,
    _strategy_views,
    _trust_region,
    _verifier,
)
from agentdescent.testing._check import Check, ConformanceError, Examine

CHECKS: dict[str, tuple[Examine, ...]] = {
    **{
        seat: (*own, *_any_policy.CHECKS, *_policy_abilities.checks_of(seat))
        for seat, own in _each_seat.CHECKS.items()
    },
    "aggregator": (*_aggregator.CHECKS, *_ingest.CHECKS, *_aggregator_abilities.CHECKS),
    "strategy": (*_strategy.CHECKS, *_strategy_abilities.CHECKS, *_strategy_views.CHECKS),
    "scorer": _scorer.CHECKS,
    "model": _model.CHECKS,
    "executor": _executor.CHECKS,
    "trust_region": _trust_region.CHECKS,
    "artifact": _artifact.CHECKS,
    "verifier": _verifier.CHECKS,
}


def checks_for(seat: str, **options: Any) -> list[Check]:
    """The checks of one seat.

    The seats are `acceptance`, `conflict`, `fusion`, `selection`, `aggregator`, `staleness`,
    `promotion`, `sampler`, `strategy`, `scorer`, `model` and `executor`. There are also checks for
    a `trust_region`, an `artifact` of your own class, and a stand-in `verifier`.

    An aggregator's checks are small real runs, and `options` go to their `evolve()`. To check one
    through its own prompts, pass its `strategy`, an `initial_state` that says `know billing`, and
    `reply(prompt, advice)`, which words a line of advice as the answer that the prompt asks for.

    Other seats take samples, each of which has a default:

    - `strategy`: `proposals`, the `initial_state` that they edit, and four or more `tasks`;
    - `scorer`: `tasks`, good `outputs` for them, and the `model` for a named scorer that takes one;
    - `model`: `tasks`, and an artifact's text as `initial_state`;
    - `artifact`: `tasks`;
    - `verifier`: an `artifact`, and `tasks`.

    The checks of a model, or of a scorer that asks one, make a few real calls.
    """
    if seat not in CHECKS:
        raise ConfigError(f"there are no checks for {seat!r}; {nearest_choice(seat, CHECKS)}")
    if seat != "aggregator":
        _samples.check_options(seat, options)
    elif fixed := sorted(options.keys() & _aggregator.SET_BY_CHECKS):
        raise ConfigError(f"the checks set {', '.join(fixed)} themselves")
    return [Check(seat, examine, options) for examine in CHECKS[seat]]


def check_policy(seat: str, policy: Any, **options: Any) -> None:
    """Run every check of a seat, and raise one `ConformanceError` that lists the failures.

    `policy` is a name, a table, an instance, which is copied for each use, or a function of no
    arguments that makes one. An aggregator is a name, a table or its factory. A named policy that
    declares `model` gets a scripted one. An instance of a scorer, a model, an executor or a
    verifier is not copied. `options` are those of `checks_for`.
    """
    failures = []
    for check in checks_for(seat, **options):
        try:
            check(policy)
        except ConformanceError as failure:
            failures.append(failure)
    if failures:
        raise ConformanceError("\n".join(map(str, failures))) from failures[0].__cause__


def parametrize_with_checks(seat: str, *policies: Any, **options: Any) -> Any:
    """A pytest decorator that gives a test `policy` and `check`, once for each pair.

    Each policy is given as to `check_policy`, and the test's body is `check(policy)`.
    """
    import pytest  # only those who call this need it installed

    if not policies:
        raise ConfigError(f"name at least one {seat} policy to check")
    pairs = [
        pytest.param(policy, check, id=f"{_label(policy)}-{check.name}")
        for policy in policies
        for check in checks_for(seat, **options)
    ]
    return pytest.mark.parametrize(("policy", "check"), pairs)


def _label(policy: Any) -> str:
    if isinstance(policy, Mapping):
        return str(policy.get("name"))
    return policy if isinstance(policy, str) else getattr(policy, "__name__", type(policy).__name__)
