"""What holds for an executor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from agentdescent._abilities.callables import MayBeUnavailable, SupportsPrepare
from agentdescent._abilities.lookup import supports
from agentdescent._contracts.errors import ConfigError
from agentdescent._engine.api import evaluate
from agentdescent.testing._check import Subject, covers, only_if, require
from agentdescent.testing._world import SEED_STATE, make_tasks, reward, solve


def runs_a_solver(subject: Subject) -> None:
    """A real `evaluate()` gets the same outputs through the executor as without it."""
    outputs = []
    with _running(subject) as executor:
        for where in (None, executor):
            outcome = evaluate(
                make_tasks(4),
                reward,
                run=solve,
                initial_state=SEED_STATE,
                executor=where,
                retries=0,
            )
            outputs.append([rollout.output for rollout in outcome.rollouts])
    require(outputs[0] == outputs[1], f"it gave {outputs[1]} in place of {outputs[0]}")


@covers(MayBeUnavailable)
def is_available_once_built(subject: Subject) -> None:
    """An executor that can be built does not say that it is `unavailable`."""
    with _running(subject) as executor:
        only_if(supports(executor, MayBeUnavailable))
        require(not executor.unavailable, f"it says {executor.unavailable!r}")


@covers(SupportsPrepare)
def prepares_without_calling(subject: Subject) -> None:
    """`prepare` calls nothing, and raises `ConfigError` for a function that it could not run."""
    with _running(subject) as executor, TemporaryDirectory() as folder:
        only_if(supports(executor, SupportsPrepare))
        # A file shows a call that was made in another process too.
        mark = Path(folder, "called")
        executor.prepare(partial(_touch, mark))
        require(not mark.exists(), "it called the function")
        try:
            executor.prepare(_Unpicklable())
        except ConfigError:
            return
        executor.submit(_Unpicklable()).result()


@contextmanager
def _running(subject: Subject) -> Iterator[Any]:
    executor = subject.build()
    try:
        yield executor
    finally:
        if executor is not subject.spec:  # The caller shuts down an instance of their own.
            executor.shutdown()


def _touch(path: Path, *_: Any) -> None:
    path.touch()


class _Unpicklable:
    """A function that runs in this process, and cannot be sent to another."""

    def __call__(self) -> None:
        pass

    def __reduce__(self) -> NoReturn:
        raise TypeError("this function cannot be sent to another process")


CHECKS = (runs_a_solver, is_available_once_built, prepares_without_calling)
