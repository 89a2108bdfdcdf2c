"""What holds for the abilities by which a strategy gives a state in another form."""

from __future__ import annotations

from types import MappingProxyType
from typing import Any

from agentdescent._abilities.strategies import SupportsFocus, SupportsPack, SupportsUnpack
from agentdescent._contracts.tasks import Rollout
from agentdescent.testing._check import Subject, if_it_has, require
from agentdescent.testing._samples import tasks_of
from agentdescent.testing._strategy import require_state, sample_states, seed_of


@if_it_has(SupportsUnpack)
def unpacks_to_the_same_text(subject: Subject, strategy: Any) -> None:
    """`unpack` returns a state that renders as the one that it was given."""
    _require_same_text(subject, strategy, strategy.unpack)


@if_it_has(SupportsPack)
def packs_to_the_same_text(subject: Subject, strategy: Any) -> None:
    """`pack` returns a state that renders as the one that it was given."""
    _require_same_text(subject, strategy, strategy.pack)


@if_it_has(SupportsFocus)
def focuses_on_any_failures(subject: Subject, strategy: Any) -> None:
    """`focus` returns text, for failures that have no trace and for none at all."""
    seed = MappingProxyType(seed_of(subject, strategy))
    for failures in ([], [Rollout(task, None, 0.0) for task in tasks_of(subject)]):
        shown = strategy.focus(seed, failures)
        require(isinstance(shown, str), f"for {len(failures)} failures it returned {shown!r}")


def _require_same_text(subject: Subject, strategy: Any, convert: Any) -> None:
    for state in sample_states(subject, strategy):
        other = require_state(convert(MappingProxyType(state)))
        require(strategy.render(other) == strategy.render(state), f"it made {other} of {state}")


CHECKS = (unpacks_to_the_same_text, packs_to_the_same_text, focuses_on_any_failures)
