"""Everything about a run that can be settled and checked before its first call."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from attrs import frozen

from agentdescent._abilities.callables import IsPriced
from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.optimizers import (
    HasDefaultStrategy,
    NeedsReflector,
    PoolsTasks,
    SupportsWork,
)
from agentdescent._abilities.strategies import (
    HasKind,
    SupportsParse,
    SupportsPropose,
    SupportsSplit,
    SupportsUnpack,
    SupportsValidate,
)
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.errors import ConfigError, ProposalRefused
from agentdescent._contracts.seats import Strategy
from agentdescent._contracts.tasks import Task, placeholders
from agentdescent._contracts.templates import is_template
from agentdescent._engine.constraints import Constraint, parse_constraints, size_row, unreported
from agentdescent._engine.placeholders import fill_from_columns, unfilled
from agentdescent._engine.policies import RunPolicies
from agentdescent._engine.settings import Settings
from agentdescent._engine.solver import Solver, check_each
from agentdescent._engine.splits import Splits, split
from agentdescent._plugins.describe import describe
from agentdescent._plugins.resolve import Choice, choose
from agentdescent.governance import layer_of

ENGINE_CONFIG = AggregatorConfig(batch_trigger=2, max_wait_rounds=1)
"""What a run uses when it is given no `agg_config`."""

_ENOUGH_POOLED = 30


@frozen
class Setup:
    settings: Settings
    splits: Splits
    policies: RunPolicies
    solver: Solver
    seed: Artifact
    config: AggregatorConfig
    propose: Callable[..., Any] | None
    description: dict[str, Any]
    """The policies and the strategy, as a result shows them."""
    warnings: list[str]
    constraints: list[Constraint]

    @classmethod
    def of(cls, tasks: Iterable[Task], reward: Any, settings: Settings) -> Setup:
        policies = RunPolicies(settings)
        pools = bool(declared(policies.factory, PoolsTasks))
        splits = split(tasks, settings, gated="acceptance" in policies.chosen, pools=pools)
        propose = _own_propose(settings)
        strategy = settings.strategy
        if strategy is None and settings.reflector and not (propose or settings.propose_batch):
            strategy = declared(policies.factory, HasDefaultStrategy, lambda: None)()
        seed, strategy_tree = seed_of(settings, strategy)
        splits, warnings = fill_from_columns(splits, seed, settings)
        every_task = [*splits.train, *splits.held_out, *splits.test]
        setup = cls(
            settings,
            splits,
            policies,
            Solver.of(reward, settings, seed, every_task),
            seed,
            settings.agg_config or ENGINE_CONFIG,
            propose,
            policies.describe() | {"strategy": strategy_tree},
            warnings,
            parse_constraints(settings.constraints),
        )
        setup._check_proposer()
        setup._check_measures()
        setup._check_budget()
        check_each(reward, every_task)
        if setup.free_propose:
            check_each(seed.strategy, splits.searched)
        setup.warnings.extend(setup._cautions())
        setup.warnings.extend(unfilled(seed, setup.solver.run, every_task))
        return setup

    @property
    def free_propose(self) -> Callable[..., Any] | None:
        """The strategy's own proposer, where the caller has brought none."""
        if self.propose or self.settings.propose_batch:
            return None
        strategy = self.seed.strategy
        return strategy.propose if supports(strategy, SupportsPropose) else None

    @property
    def group_size(self) -> int:
        """How many of the engine's workers pool their failures in one proposer call."""
        settings = self.settings
        splits = supports(self.seed.strategy, SupportsSplit) and not self.propose
        return (
            min(settings.proposal_batch, settings.n_workers)
            if settings.propose_batch or splits
            else 1
        )

    @property
    def least_calls(self) -> int:
        """Enough to score the seed, make one candidate, gate it, and test both."""
        forecast, held_out = self.solver.forecast(self.settings), len(self.splits.held_out)
        if self.splits.pooled:  # the optimizer may score on fewer, by `score_on`
            held_out = min(held_out, _ENOUGH_POOLED)
        batches = (held_out, 2 * len(self.splits.test) * self.settings.samples)
        rollouts = held_out + 2 * self.group_size + 1 + sum(map(forecast.with_room, batches))
        return math.ceil((rollouts + self.policies.extra_rollouts) * forecast.calls_per_rollout)

    def _check_proposer(self) -> None:
        settings = self.settings
        if declared(self.policies.factory, NeedsReflector) and not settings.reflector:
            name = self.description["aggregator"]["name"]
            raise ConfigError(f"aggregator {name!r} writes with a model; give it a reflector")
        if not (self.propose or settings.propose_batch or settings.reflector or self.free_propose):
            raise ConfigError(
                "nothing would propose edits: give reflector=, propose= or propose_batch=, "
                "or a strategy that needs no model, such as 'examples'"
            )

    def _check_measures(self) -> None:
        if self.settings.samples > 1 and not self.splits.test:
            raise ConfigError("samples says how often each test task is run, and there is no test")
        for constraint in self.constraints:
            if constraint.metric == "cost" and declared(self.solver.run, IsPriced) is False:
                raise ConfigError(unreported("cost"))
            if constraint.metric == "chars" and (
                fault := constraint.broken_by_seed([size_row(self.seed)])
            ):
                raise ConfigError(fault)

    def _check_budget(self) -> None:
        budget, least = self.settings.max_calls, self.least_calls
        if budget is not None and budget < least:
            kind = "pooled" if self.splits.pooled else "held-out"
            sizes = f"{len(self.splits.held_out)} {kind} and {len(self.splits.test)} test tasks"
            if self.settings.samples > 1:
                sizes += f", with samples={self.settings.samples}"
            raise ConfigError(
                f"max_calls={budget} cannot score the seed and one candidate on {sizes}; "
                f"the least budget that works is {least}"
            )

    def _cautions(self) -> Iterable[str]:
        for name, count in self.splits.removed.items():
            if count:
                later = self.splits.held_out + self.splits.test
                what = "text or group" if any(task.group for task in later) else "text"
                yield f"{count} {name} tasks were removed, as their {what} is in a later split too"
        if self.settings.held_out is not None and self.settings.held_out_frac is not None:
            yield "held_out_frac does not size the split when held_out is given"
        if (
            not self.settings.retries
            and self.settings.outage_wait
            and self.settings.changed("outage_wait")
        ):
            yield "outage_wait has no effect with retries=0"
        if supports(self.policies.factory, SupportsWork) and self.settings.changed("self_verify"):
            yield "self_verify has no effect on an aggregator with workers of its own"


def seed_of(settings: Settings, strategy: Any) -> tuple[Artifact, dict[str, Any]]:
    """The artifact to begin with, and a description of its strategy."""
    choice = choose("strategy", "append-rules" if strategy is None else strategy)
    built: Any = choice.build() if isinstance(choice, Choice) else choice
    if isinstance(built, type) or not isinstance(built, Strategy):
        raise ConfigError(
            f"strategy must be a name, or have initial, render and to_diff: {built!r}"
        )
    given = settings.initial_state
    if isinstance(given, str):
        if not (parse := declared(built, SupportsParse)):
            raise ConfigError(f"{type(built).__name__} cannot begin from text; give a state")
        given = parse(given)
    state = built.initial() if given is None else given
    if not isinstance(state, Mapping) or not all(
        isinstance(x, str) for p in state.items() for x in p
    ):
        raise ConfigError("an artifact's state must map text keys to text values")
    layer_of(settings.artifact_id, settings.blast_radius)
    state = declared(built, SupportsUnpack, dict)(state)
    seed = Artifact(settings.artifact_id, state, built, blast_radius=settings.blast_radius)
    if declared(built, HasKind, "prose") == "prose":
        seed.placeholders = placeholders(seed.render())
        # A strategy that validates or writes its own edits knows better what they may hold.
        unguarded = not (supports(built, SupportsValidate) or supports(built, SupportsPropose))
        is_one_text = isinstance(settings.initial_state, str) or len(state) == 1
        if unguarded and is_one_text and is_template(seed.render()):
            seed.template = seed.render()
    try:
        seed.validate()
    except ProposalRefused as refusal:
        raise ConfigError(f"the seed artifact is not valid: {refusal.detail}") from refusal
    return seed, describe(choice)


def _own_propose(settings: Settings) -> Callable[..., Any] | None:
    if settings.propose and settings.propose_batch:
        raise ConfigError("give one of propose= and propose_batch=; the other would be ignored")
    if settings.propose_batch:
        return None
    agent = settings.agent
    return settings.propose or (agent.propose if supports(agent, SupportsPropose) else None)
