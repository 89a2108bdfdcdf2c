"""One hook for each seat. Each returns `{name: factory}`."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import pluggy

hookimpl = pluggy.HookimplMarker("agentdescent")
hookspec = pluggy.HookspecMarker("agentdescent")

Factories = Mapping[str, Callable[..., Any]]


@hookspec
def agentdescent_acceptance() -> Factories:
    """Gates: `AcceptancePolicy`."""


@hookspec
def agentdescent_fusion() -> Factories:
    """`FusionPolicy`."""


@hookspec
def agentdescent_conflict() -> Factories:
    """`ConflictPolicy`."""


@hookspec
def agentdescent_selection() -> Factories:
    """`SelectionPolicy`."""


@hookspec
def agentdescent_aggregator() -> Factories:
    """Optimizers: factories of `AggregatorProtocol`."""


@hookspec
def agentdescent_staleness() -> Factories:
    """`StalenessPolicy`."""


@hookspec
def agentdescent_promotion() -> Factories:
    """`PromotionPolicy`."""


@hookspec
def agentdescent_sampler() -> Factories:
    """`TaskSampler`."""


@hookspec
def agentdescent_strategy() -> Factories:
    """`Strategy`."""


@hookspec
def agentdescent_scorer() -> Factories:
    """Makers of `reward(task, output)`."""


@hookspec
def agentdescent_model() -> Factories:
    """Providers: objects with `solve(rendered, task)`, callable if they can also reflect."""


@hookspec
def agentdescent_solver() -> Factories:
    """Makers of `run(rendered, task)`."""


@hookspec
def agentdescent_executor() -> Factories:
    """Makers of a `concurrent.futures.Executor`."""


SEATS = tuple(name.partition("_")[2] for name in dir() if name.startswith("agentdescent_"))
