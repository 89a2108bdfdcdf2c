"""What holds for a model. The checks call it for real, wherever it points, and never retry."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from agentdescent._abilities.callables import (
    ChecksRun,
    HasCallsPerRollout,
    HasIdentity,
    HasPrices,
    HasWarnings,
    IsMetered,
    IsPriced,
    SupportsChat,
    SupportsLoad,
    SupportsSeed,
    WrapsRun,
)
from agentdescent._abilities.lookup import declared, supports
from agentdescent._abilities.sources import HasSourceFiles
from agentdescent._calls.metering import call_model
from agentdescent._contracts.tasks import Rendered, Task
from agentdescent._contracts.usage import Usage
from agentdescent._engine.api import evaluate
from agentdescent._strategies.plain import SingleSlot
from agentdescent.testing._billing import require_a_cost_if_priced, require_about_as_many_calls
from agentdescent.testing._check import (
    Subject,
    covers,
    global_seed,
    if_it_has,
    is_number,
    only_if,
    require,
    require_synchronous,
)
from agentdescent.testing._identity import require_fit_to_store
from agentdescent.testing._samples import tasks_of

_INSTRUCTION = "Name the topic of the message, in one word."
_TOKENS_IN_A_PRICE = 1_000_000
# Discounts and surcharges move a bill a little, and a price in the wrong unit moves it far more.
_PRICE_TOLERANCE = 10


class _Solves(Protocol):
    def solve(self, rendered: Rendered, task: Task) -> Any: ...


def solves_the_sample_tasks(subject: Subject) -> None:
    """`solve(rendered, task)` answers every sample task in a real `evaluate()`."""
    model = subject.build()
    only_if(supports(model, _Solves) or not callable(model))  # A reflector needs no `solve`.
    _usage(subject, model, model.solve, tasks_of(subject))


def answers_a_prompt(subject: Subject) -> None:
    """A callable model returns text for a prompt, so it can be a reflector or a judge."""
    only_if(callable(model := subject.build()))
    _usage_of_one_task(subject, model, _Prompting(model))


@if_it_has(SupportsChat)
def answers_a_conversation(subject: Subject, model: Any) -> None:
    """`chat(messages, temperature=...)` returns text for a system turn and a user's turn."""
    turns = [
        {"role": "system", "content": _INSTRUCTION},
        {"role": "user", "content": tasks_of(subject)[0].prompt},
    ]
    for temperature in (None, 0.5):
        call_model(model, turns, temperature)


@if_it_has(IsMetered)
def counts_its_own_requests(subject: Subject, model: Any) -> None:
    """With `metered`, each answer goes through `paid_request`, or no budget would count it."""
    only_if(model.metered)
    for run in _ways_to_call(model):
        require(_usage_of_one_task(subject, model, run).calls, "it answered with no call counted")


@if_it_has(IsPriced)
def reports_a_cost_if_priced(subject: Subject, model: Any) -> None:
    """`priced` is true, false or `None`, and if it is true the model's calls report a cost."""
    require_a_cost_if_priced(model.priced, partial(_usage_of_one_task, subject, model))


@if_it_has(HasPrices)
def charges_what_its_prices_say(subject: Subject, model: Any) -> None:
    """`input_price` and `output_price` are dollars for a million tokens, beside a `max_tokens`."""
    prices, cap = (model.input_price, model.output_price), model.max_tokens
    require(cap is None or is_number(cap, least=1), f"max_tokens is {cap!r}")
    only_if(prices != (None, None) or declared(model, IsPriced))
    require(all(map(is_number, prices)), f"the prices are {prices}")
    usage = _usage_of_one_task(subject, model)
    listed = (usage.input_tokens * prices[0] + usage.output_tokens * prices[1]) / _TOKENS_IN_A_PRICE
    require(
        usage.cost is not None
        and listed / _PRICE_TOLERANCE <= usage.cost <= listed * _PRICE_TOLERANCE,
        f"it reported a cost of {usage.cost} for tokens that its prices put at {listed:g}",
    )


@if_it_has(HasCallsPerRollout)
def declares_its_calls(subject: Subject, model: Any) -> None:
    """`calls_per_rollout` is a number, and at least half of the calls that a sample takes."""
    only_if(model.calls_per_rollout is not None)
    measure = partial(_usage_of_one_task, subject, model)
    require_about_as_many_calls(model.calls_per_rollout, 1, measure)


@if_it_has(HasSourceFiles)
def names_its_source_files(subject: Subject, model: Any) -> None:
    """`source_files` is a list or a tuple of paths to files, which may be empty."""
    paths = model.source_files
    is_listed = isinstance(paths, list | tuple) and all(Path(path).is_file() for path in paths)
    require(is_listed, f"source_files is {paths!r}")


@if_it_has(HasWarnings)
def lists_its_warnings(subject: Subject, model: Any) -> None:
    """`warnings` is a list or a tuple of texts, which may be empty."""
    texts = model.warnings
    is_listed = isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
    require(is_listed, f"warnings is {texts!r}")


@if_it_has(SupportsLoad)
def answers_after_loading(subject: Subject, model: Any) -> None:
    """`load` is a plain method that may be called again, and the model then answers."""
    for _ in range(2):
        require_synchronous(model.load(), "load")
    _usage_of_one_task(subject, model)


@if_it_has(SupportsSeed)
def writes_the_same_seed(subject: Subject, model: Any) -> None:
    """`seed(tasks)` returns the same text each time, or no run could be resumed."""
    texts = []
    for seed in (1, 2):
        with global_seed(seed):
            texts.append(model.seed(tasks_of(subject)))
    require(isinstance(texts[0], str), f"it returned {texts[0]!r}")
    require(texts[0] == texts[1], f"it gave {texts[0]!r}, and then {texts[1]!r}")


@if_it_has(ChecksRun)
def takes_a_plain_run(subject: Subject, model: Any) -> None:
    """`check_run` is a plain method that lets the sample tasks pass."""
    budgets = dict.fromkeys(("max_calls", "max_tokens", "max_cost", "max_seconds"))
    outcome = model.check_run(Rendered(_INSTRUCTION), tasks_of(subject), budgets)
    require_synchronous(outcome, "check_run")


@if_it_has(WrapsRun)
def serves_one_run_after_another(subject: Subject, model: Any) -> None:
    """`around_run` gives a context manager, inside which the model answers, in a second run too."""
    for _ in range(2):
        _usage_of_one_task(subject, model)


@covers(HasIdentity)
def has_a_storable_identity(subject: Subject) -> None:
    """`identity` holds no secret, and is the same for models built alike, even after use."""
    require_fit_to_store(subject, partial(_usage_of_one_task, subject))


class _Prompting:
    """A solver that sends the task to a model as one prompt, and is not counted as a call."""

    metered = True

    def __init__(self, model: Any) -> None:
        self._model = model

    def __call__(self, rendered: str, task: Task) -> str:
        return call_model(self._model, f"{rendered}\n\n{task.prompt}")


def _ways_to_call(model: Any) -> list[Callable[..., Any]]:
    ways: list[Callable[..., Any]] = [model.solve] if supports(model, _Solves) else []
    if callable(model):
        ways.append(_Prompting(model))
    require(ways, "it has no solve(), and is not callable")
    return ways


def _usage_of_one_task(
    subject: Subject, model: Any, run: Callable[..., Any] | None = None
) -> Usage:
    return _usage(subject, model, run or _ways_to_call(model)[0], tasks_of(subject)[:1])


def _usage(subject: Subject, model: Any, run: Callable[..., Any], tasks: list[Task]) -> Usage:
    """Require an answer to each task, and return what the answers cost."""
    text = subject.options.get("initial_state")
    if text is None:
        text = model.seed(tasks_of(subject)) if supports(model, SupportsSeed) else _INSTRUCTION
    outcome = evaluate(
        tasks,
        lambda task, output: 0.0,
        run=run,
        strategy=SingleSlot(),
        initial_state=text,
        retries=0,
    )
    require(not (outcome.problems or outcome.unmeasured), f"it met {outcome.problems}")
    return sum(outcome.usage.values(), Usage())


CHECKS = (
    solves_the_sample_tasks,
    answers_a_prompt,
    answers_a_conversation,
    counts_its_own_requests,
    reports_a_cost_if_priced,
    charges_what_its_prices_say,
    declares_its_calls,
    names_its_source_files,
    lists_its_warnings,
    answers_after_loading,
    writes_the_same_seed,
    takes_a_plain_run,
    serves_one_run_after_another,
    has_a_storable_identity,
)
