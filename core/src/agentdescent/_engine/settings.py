"""The keywords of `evolve()`, checked."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import Attribute, field, fields_dict, frozen

from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.errors import ConfigError
from agentdescent._contracts.results import Progress, RoundInfo
from agentdescent._contracts.tasks import Task
from agentdescent._plugins.policies import Policies

_DEFAULT_ROUNDS = 15


def _option(default: Any, wanted: str, suits: Callable[[Any], bool]) -> Any:
    def check(_: Any, attribute: Attribute[Any], value: Any) -> None:
        if not (value is None and default is None) and not suits(value):
            raise ConfigError(f"{attribute.name} must be {wanted}, not {value!r}")

    return field(default=default, validator=check)


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _count(default: int | None, least: int = 1) -> Any:
    wanted = f"a whole number of at least {least}"
    return _option(default, wanted, lambda n: _is(n, numbers.Integral) and n >= least)


def _positive() -> Any:
    return _option(None, "a number above 0", lambda n: _is(n, numbers.Real) and 0 < n < 1e300)


def _share(default: float | None) -> Any:
    return _option(default, "a number from 0 to 1", lambda n: _is(n, numbers.Real) and 0 <= n <= 1)


def _of_type(default: Any, kind: Any, wanted: str) -> Any:
    return _option(default, wanted, lambda value: isinstance(value, kind))


def _function() -> Any:
    return _option(None, "callable", callable)


@frozen(kw_only=True)
class Settings:
    """`docs/python.md` describes each field."""

    agent: Any = _option(None, "an object with solve()", lambda agent: hasattr(agent, "solve"))
    run: Callable[..., Any] | None = _function()
    propose: Callable[..., Any] | None = _function()
    propose_batch: Callable[..., Any] | None = _function()
    reflector: Callable[..., Any] | None = _function()
    proposal_batch: int = _count(4)

    strategy: Any = None
    initial_state: Mapping[str, str] | str | None = _of_type(None, Mapping | str, "a dict or text")
    artifact_id: str = _of_type("artifact", str, "text")
    blast_radius: float = _share(0.2)

    held_out: Sequence[Task] | None = None
    test: Sequence[Task] | None = None
    held_out_frac: float | None = _share(None)
    shuffle: bool = _of_type(True, bool, "true or false")
    seed: int = _option(0, "a whole number", lambda n: _is(n, numbers.Integral))
    samples: int = _count(1)
    constraints: Mapping[str, Mapping[str, float | str]] | None = _of_type(
        None, Mapping, "a dict of bounds by metric, such as {'polite': {'min': 'seed'}}"
    )

    max_calls: int | None = _count(None)
    max_tokens: int | None = _count(None)
    max_cost: float | None = _positive()
    max_seconds: float | None = _positive()
    rounds: int | None = _count(None, least=0)
    max_rollouts: int | None = _count(None)
    target_reward: float | None = _share(None)
    patience: int | None = _count(None)

    asynchronous: bool = _of_type(False, bool, "true or false")
    n_workers: int = _count(4)
    max_concurrency: int = _count(8)
    retries: int = _count(7, least=0)
    outage_wait: float = _option(
        900, "0 or more seconds", lambda n: _is(n, numbers.Real) and n >= 0
    )
    timeout: float | None = _positive()
    executor: Any = None

    self_verify: bool = _of_type(True, bool, "true or false")
    solved_threshold: float = _share(0.999)
    cheap_eval_tasks: int | None = _count(None)
    oracle_budget: int = _count(200, least=0)
    agg_config: AggregatorConfig | None = _of_type(None, AggregatorConfig, "an AggregatorConfig")
    policies: Policies | None = _of_type(None, Policies, "a Policies")
    aggregator_factory: Callable[..., Any] | None = _function()

    run_dir: str | os.PathLike[str] | None = _of_type(None, str | os.PathLike, "a path")
    reuse: str | os.PathLike[str] | None = _of_type(None, str | os.PathLike, "a run's path")
    metadata: Mapping[str, Any] | None = _of_type(None, Mapping, "a dict")
    on_round: Callable[[RoundInfo], Any] | None = _function()
    on_progress: Callable[[Progress], Any] | None = _function()

    @property
    def budgets(self) -> dict[str, float | None]:
        names = ("max_calls", "max_tokens", "max_cost", "max_seconds")
        return {name: getattr(self, name) for name in names}

    @property
    def budgeted(self) -> bool:
        return any(limit is not None for limit in (*self.budgets.values(), self.max_rollouts))

    @property
    def open_ended(self) -> bool:
        return self.budgeted or self.rounds is not None

    @property
    def round_limit(self) -> int | None:
        return self.rounds if self.open_ended else _DEFAULT_ROUNDS

    def changed(self, name: str) -> bool:
        return bool(getattr(self, name) != fields_dict(Settings)[name].default)
