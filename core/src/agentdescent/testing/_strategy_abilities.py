"""What holds for a strategy's optional abilities."""

from __future__ import annotations

import re
from contextlib import suppress
from types import MappingProxyType
from typing import Any

from agentdescent._abilities.callables import HasIdentity, SupportsCheck
from agentdescent._abilities.lookup import supports
from agentdescent._abilities.strategies import (
    HasInstructions,
    HasKind,
    HasMaxChars,
    SupportsParse,
    SupportsPropose,
    SupportsShow,
    SupportsSplit,
    SupportsValidate,
    WrapsSolver,
)
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.errors import ConfigError, ProposalRefused
from agentdescent._contracts.tasks import Task
from agentdescent._engine.api import evaluate
from agentdescent.testing._builders import ARTIFACT_ID
from agentdescent.testing._check import Subject, covers, if_it_has, is_number, only_if, require
from agentdescent.testing._identity import require_fit_to_store
from agentdescent.testing._samples import bare_task, tasks_of
from agentdescent.testing._strategy import (
    diff_for,
    proposals_of,
    require_state,
    sample_states,
    seed_of,
)
from agentdescent.testing._world import USELESS_TEXTS


@if_it_has(SupportsValidate)
def validates_by_raising(subject: Subject, strategy: Any) -> None:
    """`validate` passes the seed and some sample edit, and refuses a state only by raising."""
    seed, *edited = sample_states(subject, strategy)
    strategy.validate(MappingProxyType(seed))
    broken = [dict.fromkeys(seed or ["key"], text) for text in USELESS_TEXTS]
    passed = []
    for state in (seed, *edited, *broken):
        try:
            verdict = strategy.validate(MappingProxyType(state))
        except Exception:  # The engine takes any exception as a refusal.
            continue
        require(verdict is not False, f"for {state} it returned False, which the engine ignores")
        passed.append(state)
    require(not edited or any(state in passed for state in edited), "it refused every sample edit")


@if_it_has(SupportsParse)
def parses_without_losing_words(subject: Subject, strategy: Any) -> None:
    """`parse` returns a state whose rendering has every word of the text."""
    given = subject.options.get("initial_state")
    last = sample_states(subject, strategy)[-1]
    text = given if isinstance(given, str) else str(strategy.render(last))
    rendered = strategy.render(require_state(strategy.parse(text)))
    lost = [word for word in re.findall(r"\w+", text) if word not in rendered]
    require(not lost, f"it lost {lost[:10]}")


@if_it_has(HasKind)
def has_a_known_kind(subject: Subject, strategy: Any) -> None:
    """`kind` is `prose`, `code` or `json`."""
    require(strategy.kind in ("prose", "code", "json"), f"it is {strategy.kind!r}")


@if_it_has(HasMaxChars)
def fits_its_own_size_limit(subject: Subject, strategy: Any) -> None:
    """`max_chars` is `None`, or a positive number that the seed's text does not exceed."""
    only_if((cap := strategy.max_chars) is not None)
    require(is_number(cap, least=1), f"it is {cap!r}")
    size = len(strategy.render(seed_of(subject, strategy)))
    require(size <= cap, f"the seed has {size} characters, and the limit is {cap}")


@if_it_has(HasInstructions)
def instructs_the_reflector(subject: Subject, strategy: Any) -> None:
    """`instructions` is a text that is not blank."""
    text = strategy.instructions
    require(isinstance(text, str) and text.strip(), f"it is {text!r}")


@if_it_has(SupportsShow)
def shows_the_state_as_text(subject: Subject, strategy: Any) -> None:
    """`show` returns text, which is blank only if the rendering is."""
    for state in sample_states(subject, strategy):
        shown = strategy.show(MappingProxyType(state))
        require(
            isinstance(shown, str) and (shown.strip() or not strategy.render(state).strip()),
            f"for {state} it returned {shown!r}",
        )


@if_it_has(SupportsSplit)
def splits_any_reply(subject: Subject, strategy: Any) -> None:
    """`split` returns a list of texts for any reply, and keeps the edit of a sample proposal."""
    seed, samples = seed_of(subject, strategy), proposals_of(subject)
    for reply in (*samples, *filter(None, USELESS_TEXTS)):
        parts = strategy.split(reply)
        require(
            isinstance(parts, list | tuple) and all(isinstance(part, str) for part in parts),
            f"for {reply!r} it returned {parts!r}",
        )
        if reply in samples and diff_for(strategy, seed, reply):
            kept = any(diff_for(strategy, seed, part) for part in parts)
            require(kept, f"it split {reply!r} into {parts!r}, none of which is an edit")


@if_it_has(SupportsPropose)
def takes_its_own_proposals(subject: Subject, strategy: Any) -> None:
    """`propose` returns text or `None`, and `to_diff` makes an edit of some text that it wrote."""
    seed = seed_of(subject, strategy)
    texts = [text for task in tasks_of(subject) if (text := _proposal(subject, strategy, task))]
    taken = any(diff_for(strategy, seed, text) for text in texts)
    require(taken or not texts, f"none of {texts} is an edit")


@if_it_has(SupportsCheck)
def refuses_unusable_tasks_early(subject: Subject, strategy: Any) -> None:
    """`check` passes the sample tasks, and raises `ConfigError` for one that `propose` fails on."""
    only_if(supports(strategy, SupportsPropose))
    for task in tasks_of(subject):
        strategy.check(task)
    try:
        strategy.check(bare_task())
    except ConfigError:
        return
    _proposal(subject, strategy, bare_task())


@if_it_has(WrapsSolver)
def runs_its_own_seed(subject: Subject, strategy: Any) -> None:
    """The solver that `solver(run)` returns gets an answer from the seed."""
    outcome = evaluate(
        tasks_of(subject)[:1],
        lambda task, output: 0.0,
        run=lambda rendered, task: "unsure",
        strategy=strategy,
        initial_state=subject.options.get("initial_state"),
        retries=0,
    )
    require(not outcome.problems, f"it met {outcome.problems}")


@covers(HasIdentity)
def has_a_storable_identity(subject: Subject) -> None:
    """`identity` holds no secret, and is the same for strategies built alike, even after use."""
    require_fit_to_store(subject, lambda strategy: sample_states(subject, strategy))


def _proposal(subject: Subject, strategy: Any, task: Task) -> str | None:
    """What the strategy proposes when the seed has failed this task."""
    rendered = Artifact(ARTIFACT_ID, seed_of(subject, strategy), strategy).render()
    text: str | None = None
    with suppress(ProposalRefused):
        text = strategy.propose(rendered, task, "unsure", 0.0)
    require(isinstance(text, str | None), f"it returned {text!r}")
    return text


CHECKS = (
    validates_by_raising,
    parses_without_losing_words,
    has_a_known_kind,
    fits_its_own_size_limit,
    instructs_the_reflector,
    shows_the_state_as_text,
    splits_any_reply,
    takes_its_own_proposals,
    refuses_unusable_tasks_early,
    runs_its_own_seed,
    has_a_storable_identity,
)
