"""From a reply to its proposals, and from a proposal to a card."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from attrs import Factory, frozen

from agentdescent._abilities.lookup import supports
from agentdescent._abilities.strategies import SupportsSplit
from agentdescent._calls.metering import strip_reasoning
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.edits import Diff, EvidenceCard
from agentdescent._contracts.errors import ContractError, UnusableReply
from agentdescent._contracts.tasks import Task
from agentdescent._engine.reflection.replies import Reply, read_reply
from agentdescent._strategies.base import BaseStrategy, diff_of, unfence

PROPOSE = "propose"
"""The kind of a request that the run's own proposer made."""


@frozen
class Proposals:
    """Each proposal in a reply, with the tasks that it was written for."""

    texts: list[tuple[str, list[Task]]] = Factory(list)
    flags: dict[str, str] = Factory(dict)
    """The reason for each task, by its id, whose label a reflector thinks wrong."""

    def __iter__(self) -> Iterator[tuple[str, list[Task]]]:
        return iter(self.texts)


def proposals_in(
    reply: Any,
    role: str,
    strategy: Any,
    tasks: list[Task],
    count: Callable[[str, str], None],
    shown: str = "",
) -> Proposals:
    """What a reply about the `shown` text and these tasks comes to. The rest is counted."""
    if reply is None:
        return Proposals()
    if role == "reflector":
        return _reflected(read_reply(reply, shown), strategy, tasks, count)
    proposals = []
    for text, task in zip([reply] if isinstance(reply, str) else reply, tasks, strict=True):
        try:
            if text is not None:
                proposals.append((unfence(strip_reasoning(text)), [task]))
        except UnusableReply as problem:
            count(f"proposer-{problem.cause}", problem.detail)
    return Proposals(proposals)


def _reflected(
    reply: Reply, strategy: Any, tasks: list[Task], count: Callable[[str, str], None]
) -> Proposals:
    flags = {}
    for number, reason in reply.flags:
        if 1 <= number <= len(tasks) or (not number and len(tasks) == 1):
            flags[tasks[number - 1].id] = reason
        else:
            count("unmatched-flag", f"a flag names none of the {len(tasks)} tasks shown: {reason}")
    if reply.declined:
        count("declined", reply.declined)
    if reply.declined or (reply.flags and not reply.edits.strip()):
        return Proposals([], flags)
    if not (sound := [task for task in tasks if task.id not in flags]):
        count("all-flagged", f"an edit came with a flag on every task shown: {reply.edits}")
        return Proposals([], flags)
    texts = strategy.split(reply.edits) if supports(strategy, SupportsSplit) else [reply.edits]
    return Proposals([(text, sound) for text in texts], flags)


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
