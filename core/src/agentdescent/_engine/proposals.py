"""From a reply to its proposals, and from a proposal to a card."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from agentdescent._abilities.lookup import supports
from agentdescent._abilities.strategies import SupportsSplit
from agentdescent._calls.metering import strip_reasoning
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.errors import ContractError, UnusableReply
from agentdescent._contracts.tasks import Task
from agentdescent._strategies.base import BaseStrategy, diff_of, unfence

PROPOSE = "propose"
"""The kind of a request that the run's own proposer made."""


def proposals_in(
    reply: Any, role: str, strategy: Any, tasks: list[Task], count: Callable[[str, str], None]
) -> list[tuple[str, list[Task]]]:
    """Each proposal in a reply, with the tasks that it was written for."""
    if reply is None:
        return []
    if role == "reflector":
        whole = unfence(reply)
        texts = strategy.split(whole) if supports(strategy, SupportsSplit) else [whole]
        return [(text, tasks) for text in texts]
    proposals = []
    for text, task in zip([reply] if isinstance(reply, str) else reply, tasks, strict=True):
        try:
            if text is not None:
                proposals.append((unfence(strip_reasoning(text)), [task]))
        except UnusableReply as problem:
            count(f"proposer-{problem.cause}", problem.detail)
    return proposals


def diff_of_proposal(artifact: Artifact, proposal: str) -> Diff | None:
    """A validated diff, or `None` for no change. A refusal raises `ProposalRefused`."""
    strategy, origin = artifact.strategy, ("worker", artifact.version, artifact.id)
    # `BaseStrategy.to_diff` hides the cause of a refusal, but a subclass's has the last word.
    if isinstance(strategy, BaseStrategy) and type(strategy).to_diff is BaseStrategy.to_diff:
        diff = diff_of(artifact.state, strategy.edits(artifact.state, proposal), *origin)
    else:
        diff = strategy.to_diff(dict(artifact.state), proposal, *origin)
    if diff is not None and not isinstance(diff, Diff):
        raise ContractError(f"to_diff must return a Diff or None, not {diff!r}")
    if diff and artifact.constrained:
        artifact.apply(diff).validate()
    return diff


def card_of(artifact: Artifact, diff: Diff, tasks: Sequence[Task]) -> EvidenceCard:
    return EvidenceCard(diff, {artifact.id: artifact.version}, [artifact.id], 0.0, list(tasks))
