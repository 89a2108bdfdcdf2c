"""What holds for the optional abilities of a stand-in for `Verifier`."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from agentdescent._abilities.verifiers import HasEvalFn, HasHeldOut, HasStrategy, SupportsAsk
from agentdescent._contracts.seats import Strategy
from agentdescent.testing._builders import make_artifact
from agentdescent.testing._check import Subject, if_it_has, is_number, require
from agentdescent.testing._samples import tasks_of
from agentdescent.testing._world import SEED_STATE


@if_it_has(HasEvalFn)
def scores_any_tasks(subject: Subject, verifier: Any) -> None:
    """`eval_fn(artifact, tasks)` returns a mean reward from 0 to 1."""
    artifact = subject.options.get("artifact", make_artifact(SEED_STATE))
    mean = verifier.eval_fn(artifact, tasks_of(subject))
    require(is_number(mean, most=1), f"it returned {mean!r}")


@if_it_has(HasHeldOut)
def lists_its_held_out_tasks(subject: Subject, verifier: Any) -> None:
    """`held_out` is a collection, which a gate can count and read more than once."""
    require(isinstance(verifier.held_out, Collection), f"it is {verifier.held_out!r}")


@if_it_has(HasStrategy)
def holds_a_built_strategy(subject: Subject, verifier: Any) -> None:
    """`strategy` is `None` or a strategy, and not the name or the class of one."""
    strategy = verifier.strategy
    built = isinstance(strategy, Strategy | None) and not isinstance(strategy, type)
    require(built, f"it is {strategy!r}")


@if_it_has(SupportsAsk)
def asks_the_given_model(subject: Subject, verifier: Any) -> None:
    """`ask(model, prompt)` returns that model's answer to that prompt."""
    answer = verifier.ask(str.upper, "hello")
    require(answer == "HELLO", f"it returned {answer!r} where the model said 'HELLO'")


CHECKS = (scores_any_tasks, lists_its_held_out_tasks, holds_a_built_strategy, asks_the_given_model)
