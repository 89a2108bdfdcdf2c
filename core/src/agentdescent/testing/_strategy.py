"""What holds for every strategy."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agentdescent._abilities.lookup import supports
from agentdescent._abilities.strategies import SupportsParse
from agentdescent._contracts.edits import Diff, apply_ops
from agentdescent._contracts.errors import ProposalRefused
from agentdescent._contracts.tasks import State
from agentdescent._engine.api import evolve
from agentdescent.testing._builders import ARTIFACT_ID
from agentdescent.testing._check import Subject, global_seed, require
from agentdescent.testing._samples import tasks_of
from agentdescent.testing._world import USELESS_TEXTS


def proposals_of(subject: Subject) -> list[str]:
    return list(subject.options.get("proposals", ("know login", "know shipping")))


def seed_of(subject: Subject, strategy: Any) -> dict[str, str]:
    """The state that a run with the caller's `initial_state` would begin with."""
    given = subject.options.get("initial_state")
    if isinstance(given, str):
        require(supports(strategy, SupportsParse), "it has no parse(), so give a dict as its state")
        given = strategy.parse(given)
    return require_state(strategy.initial() if given is None else given)


def require_state(state: Any) -> dict[str, str]:
    require(
        isinstance(state, Mapping)
        and all(isinstance(part, str) for item in state.items() for part in item),
        f"it gave the state {state!r}",
    )
    return dict(state)


def diff_for(strategy: Any, state: State, proposal: str) -> Diff | None:
    """The diff for a proposal, or `None` if it is refused or changes nothing."""
    try:
        diff: Diff | None = strategy.to_diff(dict(state), proposal, "worker", 1, ARTIFACT_ID)
    except ProposalRefused:
        return None
    require(isinstance(diff, Diff | None), f"for {proposal!r} it returned {diff!r}")
    return diff


def sample_states(subject: Subject, strategy: Any) -> list[dict[str, str]]:
    """The seed, and then the seed as each sample proposal edits it."""
    seed = seed_of(subject, strategy)
    diffs = [diff_for(strategy, seed, proposal) for proposal in proposals_of(subject)]
    return [seed, *(apply_ops(seed, diff.ops) for diff in diffs if diff)]


def begins_with_a_state(subject: Subject) -> None:
    """`initial()` returns a mapping from text keys to text values."""
    require_state(subject.build().initial())


def renders_text(subject: Subject) -> None:
    """`render` returns text for the seed and for each edited state."""
    strategy = subject.build()
    for state in sample_states(subject, strategy):
        require(isinstance(text := strategy.render(state), str), f"it returned {text!r}")


def returns_well_formed_diffs(subject: Subject) -> None:
    """`to_diff` returns `None`, or a `Diff` of texts and deletions for the given target."""
    strategy = subject.build()
    seed = seed_of(subject, strategy)
    for proposal in proposals_of(subject):
        if diff := diff_for(strategy, seed, proposal):
            require(diff.target == ARTIFACT_ID, f"it aimed a diff at {diff.target!r}")
            require_state(apply_ops(seed, diff.ops))


def an_edit_changes_the_text(subject: Subject) -> None:
    """Some sample proposal changes the rendering, which is all that a run can measure."""
    strategy = subject.build()
    texts = {str(strategy.render(state)) for state in sample_states(subject, strategy)}
    require(
        len(texts) > 1,
        f"none of {proposals_of(subject)} did; if they have the wrong form, pass proposals=",
    )


def outlasts_useless_proposals(subject: Subject) -> None:
    """An empty, senseless or cut-off proposal raises nothing but `ProposalRefused`."""
    strategy = subject.build()
    seed = seed_of(subject, strategy)
    halves = [proposal[: len(proposal) // 2] for proposal in proposals_of(subject)]
    for proposal in (*USELESS_TEXTS, "42", *halves):
        diff_for(strategy, seed, proposal)


def leaves_its_input_unchanged(subject: Subject) -> None:
    """`render` and `to_diff` do not change the state that they are handed."""
    strategy = subject.build()
    for state, proposal in itertools.product(
        sample_states(subject, strategy), proposals_of(subject)
    ):
        handed = dict(state)
        strategy.render(handed)
        with suppress(ProposalRefused):
            strategy.to_diff(handed, proposal, "worker", 1, ARTIFACT_ID)
        require(handed == state, f"{state} became {handed}")


def same_proposal_same_edit(subject: Subject) -> None:
    """The same proposals always give the same states and texts, which the cache relies on."""
    one, other, histories = subject.build(), subject.build(), []
    # The first strategy is asked twice, to expose one that counts its calls.
    for seed, strategy in enumerate((one, one, other)):
        with global_seed(seed):
            states = sample_states(subject, strategy)
            histories.append([(state, str(strategy.render(dict(state)))) for state in states])
    for history in histories[1:]:
        require(history == histories[0], f"it gave {histories[0]}, and then {history}")


def completes_a_run(subject: Subject) -> None:
    """A real run whose reflector replies with the sample proposals comes to an end."""
    replies = itertools.cycle(proposals_of(subject))
    evolve(
        tasks_of(subject),
        lambda task, output: 0.0,
        run=lambda rendered, task: "unsure",
        reflector=lambda prompt: next(replies),
        strategy=subject.build(),
        initial_state=subject.options.get("initial_state"),
        rounds=2,
        n_workers=1,
        retries=0,
    )


CHECKS = (
    begins_with_a_state,
    renders_text,
    returns_well_formed_diffs,
    an_edit_changes_the_text,
    outlasts_useless_proposals,
    leaves_its_input_unchanged,
    same_proposal_same_edit,
    completes_a_run,
)
