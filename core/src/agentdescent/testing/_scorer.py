"""What holds for a scorer, `reward(task, output)`."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve

from agentdescent._abilities.callables import (
    HasCallsPerRollout,
    HasIdentity,
    IsMetered,
    IsPriced,
    SupportsCheck,
)
from agentdescent._abilities.lookup import declared
from agentdescent._contracts.errors import ConfigError, Unmeasured, UnusableReply
from agentdescent._contracts.results import Evaluation
from agentdescent._contracts.tasks import Score, Task
from agentdescent._contracts.usage import Usage
from agentdescent._engine.api import evaluate
from agentdescent.testing._billing import require_a_cost_if_priced, require_about_as_many_calls
from agentdescent.testing._check import (
    Subject,
    covers,
    finished,
    global_seed,
    if_it_has,
    is_number,
    only_if,
    require,
)
from agentdescent.testing._identity import require_fit_to_store
from agentdescent.testing._samples import bare_task, tasks_of
from agentdescent.testing._world import USELESS_TEXTS


def returns_a_reward(subject: Subject) -> None:
    """A scorer returns a number from 0 to 1, or a `Score` that holds one."""
    scorer = subject.build()
    for task, output in _samples(subject):
        _reward(scorer, task, output)


def outlasts_useless_outputs(subject: Subject) -> None:
    """An empty or senseless text gets a reward, `UnusableReply` or `Unmeasured`."""
    _rewards_of_useless_texts(subject, subject.build())


def prefers_a_good_output(subject: Subject) -> None:
    """Some sample output scores above a senseless text, or a search has nothing to climb."""
    scorer = subject.build()
    only_if(useless := _rewards_of_useless_texts(subject, scorer))
    best = max(_reward(scorer, task, output) for task, output in _samples(subject))
    require(
        best > min(useless),
        f"the samples got {best:g} at best; if they are poor, pass tasks= and good outputs=",
    )


def leaves_its_input_unchanged(subject: Subject) -> None:
    """A scorer changes neither the task nor the output."""
    scorer = subject.build()
    for task, output in _samples(subject):
        before = repr((task, output))
        _reward(scorer, task, output)
        require(repr((task, output)) == before, f"{before} became {(task, output)}")


def same_output_same_reward(subject: Subject) -> None:
    """A scorer that declares no model calls gives an output the same reward each time."""
    scorer = subject.build()
    only_if(not (declared(scorer, HasCallsPerRollout) or declared(scorer, IsMetered)))
    histories = []
    for seed in (1, 2):
        with global_seed(seed):
            histories.append([_reward(scorer, task, output) for task, output in _samples(subject)])
    require(histories[0] == histories[1], f"it gave {histories[0]}, and then {histories[1]}")


def completes_an_evaluation(subject: Subject) -> None:
    """It scores every sample in a real `evaluate()`, which calls it from other threads."""
    outcome = _evaluate(subject, subject.build())
    require(not (outcome.problems or outcome.unmeasured), f"it met {outcome.problems}")


@covers(SupportsCheck)
def refuses_unusable_tasks_early(subject: Subject) -> None:
    """`check` passes the sample tasks, and raises `ConfigError` for one that cannot be scored."""
    scorer = subject.build()
    only_if(check := declared(scorer, SupportsCheck))
    for task in tasks_of(subject):
        check(task)
    try:
        check(bare_task())
    except ConfigError:
        return
    with suppress(UnusableReply, Unmeasured):
        _reward(scorer, bare_task(), _samples(subject)[0][1])


@if_it_has(HasCallsPerRollout)
def declares_its_calls(subject: Subject, scorer: Any) -> None:
    """`calls_per_rollout` is a number, and at least half of the calls that the samples take."""
    measure = partial(_own_usage, subject, scorer)
    require_about_as_many_calls(scorer.calls_per_rollout, len(tasks_of(subject)), measure)


@if_it_has(IsPriced)
def reports_a_cost_if_priced(subject: Subject, scorer: Any) -> None:
    """`priced` is true, false or `None`, and if it is true the scorer's calls report a cost."""
    require_a_cost_if_priced(scorer.priced, partial(_own_usage, subject, scorer))


@covers(HasIdentity)
def has_a_storable_identity(subject: Subject) -> None:
    """`identity` holds no secret, and is the same for scorers built alike, even after use."""
    require_fit_to_store(subject, lambda scorer: _reward(scorer, *_samples(subject)[0]))


def _samples(subject: Subject) -> list[tuple[Task, Any]]:
    """Copies of each task and its output, which by default is its expected answer."""
    tasks = tasks_of(subject)
    outputs = subject.options.get("outputs") or [str(task.expected) for task in tasks]
    return [
        (evolve(t, meta=copy.deepcopy(dict(t.meta)), expected=copy.deepcopy(t.expected)), output)
        for t, output in zip(tasks, copy.deepcopy(outputs), strict=True)
    ]


def _reward(scorer: Any, task: Task, output: Any) -> float:
    score = finished(scorer(task, output))
    value: Any = score.get("score") if isinstance(score, Mapping) else score
    value = value.value if isinstance(value, Score) else value
    require(is_number(value, most=1), f"for {output!r} it returned {score!r}")
    return float(value)


def _rewards_of_useless_texts(subject: Subject, scorer: Any) -> list[float]:
    task, output = _samples(subject)[0]
    only_if(isinstance(output, str))  # A scorer of other outputs may never be handed text.
    rewards = []
    for text in USELESS_TEXTS:
        with suppress(UnusableReply, Unmeasured):
            rewards.append(_reward(scorer, task, text))
    return rewards


def _evaluate(subject: Subject, scorer: Any) -> Evaluation:
    samples = _samples(subject)
    outputs = {task.id: output for task, output in samples}
    tasks = [task for task, _ in samples]
    return evaluate(tasks, scorer, run=lambda rendered, task: outputs[task.id], retries=0)


def _own_usage(subject: Subject, scorer: Any) -> Usage:
    by_role = _evaluate(subject, scorer).usage
    return sum((usage for role, usage in by_role.items() if role != "solver"), Usage())


CHECKS = (
    returns_a_reward,
    outlasts_useless_outputs,
    prefers_a_good_output,
    leaves_its_input_unchanged,
    same_output_same_reward,
    completes_an_evaluation,
    refuses_unusable_tasks_early,
    declares_its_calls,
    reports_a_cost_if_priced,
    has_a_storable_identity,
)
