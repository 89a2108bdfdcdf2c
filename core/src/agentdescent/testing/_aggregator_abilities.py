"""What holds for the optional abilities of an aggregator and of its factory."""

from __future__ import annotations

import inspect
from typing import Any

from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.optimizers import (
    HasDefaultStrategy,
    HasFusion,
    HasOwnLimit,
    HasSeats,
    HasWorkers,
    NeedsReflector,
    PoolsTasks,
    SupportsAttach,
    SupportsFinalize,
    SupportsPreview,
    SupportsWork,
)
from agentdescent._contracts.decisions import FusionTrial, MergePreview
from agentdescent._contracts.edits import EvidenceCard
from agentdescent._contracts.seats import Strategy
from agentdescent._contracts.tasks import Task
from agentdescent._plugins.resolve import resolve
from agentdescent.testing._aggregator import (
    factory_under_test,
    require_gain,
    require_no_loss,
    run_options,
    run_with,
    takes_advice,
)
from agentdescent.testing._check import (
    Subject,
    if_it_has,
    is_number,
    only_if,
    require,
    require_synchronous,
)
from agentdescent.testing._proxy import Proxy, wrapped
from agentdescent.testing._world import harmful, small_plan, solve

_MOST_ROUNDS = 2000
_KEYWORD_SEATS = {"acceptance", "conflict", "fusion", "promotion", "selection", "task_sampler"}


def _instance(subject: Subject) -> Any:
    """Build and attach the aggregator as a run would, since `attach` may add abilities."""
    built: list[Any] = []

    def keep(aggregator: Any, ledger: Any) -> _Attached:
        built.append(aggregator)
        return _Attached(aggregator)

    try:
        small_plan(**run_options(wrapped(subject, keep)))
    except Exception:
        if not built:  # A failure in `attach` is left to the check of `attach`.
            raise
    return built[0]


@if_it_has(SupportsAttach, _instance)
def attaches_in_a_plan(subject: Subject, _: Any) -> None:
    """`attach` is a plain method that also works in `plan()`, where no call can be made."""
    small_plan(**run_options(wrapped(subject, lambda aggregator, _: _Attached(aggregator))))


@if_it_has(SupportsWork, _instance)
def work_can_be_awaited(subject: Subject, _: Any) -> None:
    """`work(worker)` is a coroutine."""
    run_with(wrapped(subject, lambda aggregator, _: _Working(aggregator)), rounds=1)


@if_it_has(HasWorkers, _instance)
def has_at_least_one_worker(subject: Subject, aggregator: Any) -> None:
    """An optimizer with `work` sets `workers` to 1 or more."""
    only_if(supports(aggregator, SupportsWork))
    run_with(wrapped(subject, lambda aggregator, _: _Staffed(aggregator)), rounds=1)


@if_it_has(HasOwnLimit, _instance)
def ends_its_own_search(subject: Subject, aggregator: Any) -> None:
    """With `own_limit`, a search that has no budget and no `rounds` still ends."""
    only_if(aggregator.own_limit)
    limits = {"rounds": None, "max_calls": None, **subject.options}
    limited = wrapped(subject, lambda aggregator, _: _Limited(aggregator))
    run_with(limited, rounds=limits["rounds"], max_calls=limits["max_calls"])


@if_it_has(SupportsFinalize, _instance)
def finalizes_when_called(subject: Subject, _: Any) -> None:
    """`finalize` is a plain method that takes no arguments."""
    run_with(wrapped(subject, lambda aggregator, _: _Finalized(aggregator)))


@if_it_has(SupportsPreview, _instance)
def previews_without_side_effects(subject: Subject, aggregator: Any) -> None:
    """`preview` returns a `MergePreview` or `None`, makes no call, and changes no decision."""
    only_if(aggregator.preview)
    answer, rollouts = subject.options.get("run", solve), []

    def counted(rendered: str, task: Task) -> Any:
        rollouts.append(task.id)
        return answer(rendered, task)

    previewing = wrapped(subject, lambda inner, ledger: _Previewed(inner, ledger, rollouts))
    asked, unasked = run_with(previewing, run=counted), run_with(subject)
    require(
        (asked.state, asked.calls, asked.decisions)
        == (unasked.state, unasked.calls, unasked.decisions),
        f"with previews it decided {asked.decisions} in {asked.calls} calls, "
        f"and without them {unasked.decisions} in {unasked.calls}",
    )


@if_it_has(HasFusion, _instance)
def reports_its_fusion_trials(subject: Subject, _: Any) -> None:
    """The `trials` of its `fusion`, which go into the result, are `FusionTrial`s."""
    for trial in run_with(subject, rounds=2).fusion_trials:
        require(isinstance(trial, FusionTrial), f"one is {trial!r}")


@if_it_has(HasSeats, factory_under_test)
def takes_a_keyword_for_each_seat(subject: Subject, factory: Any) -> None:
    """`seats` is a collection of names, and the factory takes each policy named as a keyword."""
    require(not isinstance(factory.seats, str), f"it is the text {factory.seats!r}")
    parameters = inspect.signature(factory).parameters
    if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        missing = sorted(_KEYWORD_SEATS.intersection(factory.seats) - parameters.keys())
        require(not missing, f"it has no parameter {', '.join(missing)}")


@if_it_has(HasDefaultStrategy, factory_under_test)
def offers_a_usable_strategy(subject: Subject, factory: Any) -> None:
    """The factory's `default_strategy()` returns a strategy, the name of one, or `None`."""
    strategy = resolve("strategy", factory.default_strategy())
    usable = isinstance(strategy, Strategy | None) and not isinstance(strategy, type)
    require(usable, f"it returned {strategy!r}")


@if_it_has(NeedsReflector, factory_under_test)
def declares_its_need_of_a_reflector(subject: Subject, factory: Any) -> None:
    """`needs_reflector` is the same on the factory, where the engine reads it, as on its result."""
    stated = factory.needs_reflector
    actual = declared(_instance(subject), NeedsReflector, stated)
    require(bool(stated) == bool(actual), f"the factory has {stated!r}, and its result {actual!r}")


@if_it_has(PoolsTasks, factory_under_test)
def searches_a_pool_with_no_gate(subject: Subject, factory: Any) -> None:
    """Given no split, it takes advice that is always right, and none that only harms."""
    only_if(factory.pools_tasks)
    require_no_loss(run_with(subject, harmful, held_out=None))
    if takes_advice(subject):
        require_gain(run_with(subject, held_out=None))


class _Attached(Proxy):
    def attach(self, run: Any) -> None:
        if attach := declared(self._aggregator, SupportsAttach):
            require_synchronous(attach(run), "attach")


class _Working(Proxy):
    async def work(self, worker: int) -> None:
        turn = self._aggregator.work(worker)
        require(inspect.isawaitable(turn), f"it returned {turn!r}")
        await turn


class _Staffed(Proxy):
    @property
    def workers(self) -> Any:
        require(is_number(count := self._aggregator.workers, least=1), f"it is {count!r}")
        return count


class _Limited(Proxy):
    _steps = 0

    def step(self) -> Any:
        self._steps += 1
        require(self._steps <= _MOST_ROUNDS, f"it was still going after {_MOST_ROUNDS} rounds")
        return super().step()


class _Finalized(Proxy):
    def finalize(self) -> None:
        require_synchronous(self._aggregator.finalize(), "finalize")


class _Previewed(Proxy):
    """An aggregator that is asked for a preview after each card."""

    def __init__(self, aggregator: Any, ledger: Any, rollouts: list[str]) -> None:
        super().__init__(aggregator)
        self._ledger, self._rollouts = ledger, rollouts
        self._cards: list[EvidenceCard] = []

    def ingest(self, card: EvidenceCard) -> None:
        super().ingest(card)
        self._cards.append(card)
        head, before = self._ledger.snapshot().get(card.diff.target), len(self._rollouts)
        preview = self._aggregator.preview(head, list(self._cards))
        require(isinstance(preview, MergePreview | None), f"it returned {preview!r}")
        require(len(self._rollouts) == before, f"it ran {len(self._rollouts) - before} tasks")

    def step(self) -> Any:
        self._cards.clear()
        return super().step()


CHECKS = (
    attaches_in_a_plan,
    work_can_be_awaited,
    has_at_least_one_worker,
    ends_its_own_search,
    finalizes_when_called,
    previews_without_side_effects,
    reports_its_fusion_trials,
    takes_a_keyword_for_each_seat,
    offers_a_usable_strategy,
    declares_its_need_of_a_reflector,
    searches_a_pool_with_no_gate,
)
