"""What holds for the optional abilities of an artifact of the caller's own class."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from agentdescent._abilities.artifacts import (
    HasFingerprint,
    HasState,
    SupportsRender,
    SupportsScore,
    ValidatesItself,
)
from agentdescent.testing._check import Subject, if_it_has, is_number, require
from agentdescent.testing._samples import tasks_of
from agentdescent.testing._strategy import require_state


@if_it_has(HasState)
def has_a_state_of_texts(subject: Subject, artifact: Any) -> None:
    """`state` is a mapping from text keys to text values."""
    require_state(artifact.state)


@if_it_has(HasFingerprint)
def has_a_stable_fingerprint(subject: Subject, artifact: Any) -> None:
    """`fingerprint` is hashable, and the same for two artifacts built alike."""
    twin = subject.build()
    one, other = artifact.fingerprint, twin.fingerprint
    require(isinstance(one, Hashable) and one == other, f"one had {one!r}, the other {other!r}")


@if_it_has(SupportsRender)
def renders_the_same_text(subject: Subject, artifact: Any) -> None:
    """`render()` returns text, which is the same for two artifacts built alike."""
    one, other = artifact.render(), subject.build().render()
    require(isinstance(one, str) and one == other, f"one gave {one!r}, the other {other!r}")


@if_it_has(SupportsScore)
def scores_itself(subject: Subject, artifact: Any) -> None:
    """`score(tasks)` returns a mean reward from 0 to 1."""
    require(is_number(mean := artifact.score(tasks_of(subject)), most=1), f"it returned {mean!r}")


@if_it_has(ValidatesItself)
def passes_its_own_validation(subject: Subject, artifact: Any) -> None:
    """`validate()` takes no arguments, and passes the sample artifact."""
    require(artifact.validate() is not False, "it returned False, which the engine ignores")


CHECKS = (
    has_a_state_of_texts,
    has_a_stable_fingerprint,
    renders_the_same_text,
    scores_itself,
    passes_its_own_validation,
)
