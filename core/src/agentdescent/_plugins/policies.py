"""The bundle of policies for a run, and the combinations that it refuses."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from attrs import fields, frozen

from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.optimizers import HasDefaultStrategy, HasSeats, SupportsWork
from agentdescent._abilities.policies import KeepsContradictions, NeedsContradictions
from agentdescent._contracts.errors import ConfigError, SeatConflictError
from agentdescent._plugins.describe import qualified_name
from agentdescent._plugins.resolve import POLICY_SEATS, Choice, choose

_METHODS = {
    "task_sampler": "pick",
    "selection": "select",
    "conflict": "resolve",
    "fusion": "select",
    "acceptance": "accept",
    "promotion": "observe",
    "staleness": "decide",
    "aggregator": "__call__",
}


@frozen
class Policies:
    """One decision for each seat: a name, a `{"name": ..., **options}` table, or an instance.

    A table's `inner` nests another. Names are built fresh for each run; an instance is used as it
    is. `aggregator_factory` fills the same seat as `aggregator`.
    """

    task_sampler: Any = None
    selection: Any = None
    conflict: Any = None
    fusion: Any = None
    acceptance: Any = None
    promotion: Any = None
    staleness: Any = None
    aggregator: Any = None
    aggregator_factory: Any = None

    def __attrs_post_init__(self) -> None:
        choices_of(self)

    def suit(self, aggregator: Any) -> bool:
        """Whether this optimizer could be added: its seat is free, and it uses these policies."""
        choices = choices_of(self)
        if choices.keys() & {"aggregator", "selection"}:
            return False
        return not _ignored(choices, factory_of(choose("aggregator", aggregator)))

    def default_strategy(self) -> Any:
        """The strategy that the chosen optimizer's own prompts need, or `None` if it has none."""
        factory = factory_of(choices_of(self).get("aggregator"))
        return factory.default_strategy() if supports(factory, HasDefaultStrategy) else None

    def require_supported(self, supported: Collection[str], where: str) -> None:
        """Raise `NotImplementedError` if a field outside `supported` is set."""
        if extra := [name for name in _given(self) if name not in supported]:
            raise NotImplementedError(f"{where} does not support: {', '.join(extra)}")


def choices_of(policies: Policies, aggregator_factory: Any = None) -> dict[str, Any]:
    """The checked choice or the instance in each seat that is filled."""
    given = _given(policies)
    rivals = [(f"{name}=", given.pop(name, None)) for name in ("aggregator", "aggregator_factory")]
    rivals.append(("evolve's aggregator_factory=", aggregator_factory))
    filled = [(keyword, spec) for keyword, spec in rivals if spec is not None]
    claims = [keyword + _label(spec) for keyword, spec in filled]
    if "selection" in given:
        claims.insert(0, f"selection={_label(given['selection'])}")
    if len(claims) > 1:
        raise SeatConflictError(f"{' and '.join(claims)} both fill the aggregator seat; keep one")
    if filled:
        given["aggregator"] = filled[0][1]
    choices = {name: choose(seat_of(name), spec) for name, spec in given.items()}
    for name, choice in choices.items():
        if not isinstance(choice, Choice):
            check_instance(name, choice)
    if filled:
        _check_seats(choices, claims[0])
    pair_fusion_with_conflict(choices)
    return choices


def seat_of(field: str) -> str:
    return field.removeprefix("task_")


def factory_of(choice: Any) -> Any:
    return choice.factory if isinstance(choice, Choice) else choice


def check_instance(field: str, policy: Any) -> Any:
    if field != "aggregator" and isinstance(policy, type):
        raise ConfigError(f"{field} is the class {policy.__name__}; pass an instance of it")
    if not hasattr(policy, _METHODS[field]):
        raise ConfigError(
            f"{field} must be a name, a table or an object with {_METHODS[field]}(), not {policy!r}"
        )
    return policy


def _given(policies: Policies) -> dict[str, Any]:
    values = {field.name: getattr(policies, field.name) for field in fields(Policies)}
    return {name: value for name, value in values.items() if value is not None}


def _label(spec: Any) -> str:
    if isinstance(spec, Choice):
        return repr(spec.plugin.name)
    if isinstance(spec, dict):
        return repr(spec.get("name"))
    return repr(spec) if isinstance(spec, str) else qualified_name(spec).rpartition(".")[2]


def _ignored(choices: dict[str, Any], factory: Any) -> list[str]:
    """The policies that an optimizer's factory would not use."""
    used = set(declared(factory, HasSeats, ()))
    if not supports(factory, SupportsWork):
        # The engine's workers use the sampler, and every factory is handed the staleness policy.
        used |= {"task_sampler", "staleness"}
    return [name for name in POLICY_SEATS if name in choices and name not in used]


def _check_seats(choices: dict[str, Any], aggregator: str) -> None:
    for name in _ignored(choices, factory_of(choices["aggregator"])):
        raise SeatConflictError(
            f"{aggregator} would ignore {name}={_label(choices[name])}; remove that policy, "
            f"or choose an aggregator whose seats include {name}"
        )


def pair_fusion_with_conflict(choices: dict[str, Any]) -> None:
    """Give a fusion policy that merges contradictions a conflict policy that keeps them."""
    if not declared(factory_of(choices.get("fusion")), NeedsContradictions):
        return
    if "conflict" not in choices:
        choices["conflict"] = choose("conflict", "keep-contradictions")
    if declared(factory_of(choices["conflict"]), KeepsContradictions) is not True:
        raise SeatConflictError(
            f"fusion={_label(choices['fusion'])} merges the contradictions that "
            f"conflict={_label(choices['conflict'])} drops; leave conflict unset, "
            "or use 'keep-contradictions'"
        )
