"""From proposals to a child."""

from collections.abc import Callable, Iterable, Mapping

from agentdescent import Artifact, Diff, EvidenceCard, ProposalRefused, Run
from agentdescent.abilities import HasMaxChars, declared


def combine(
    parent: Artifact, cards: Iterable[EvidenceCard], count: Callable[[str, str], None]
) -> Artifact | None:
    """The parent with the cards' diffs applied, or `None` if none applies.

    A diff that contradicts an earlier one, or is invalid beside it, is left out and counted.
    """
    child = parent
    applied: list[Diff] = []
    for card in cards:
        try:
            if any(card.diff.contradicts(diff) for diff in applied):
                raise ProposalRefused("contradiction", "an earlier proposal set the same key")
            (candidate := child.apply(card.diff)).validate()
        except ProposalRefused as refusal:
            count(refusal.cause, refusal.detail)
        else:
            child = candidate
            applied.append(card.diff)
    return child if applied else None


def edited(run: Run, parent: Artifact, proposal: str | None) -> Artifact | None:
    """The parent with a proposal applied, or `None` if it is missing, refused or no change."""
    try:
        diff = None if proposal is None else run.edit(parent, proposal)
    except ProposalRefused:
        return None
    return None if diff is None else parent.apply(diff)


def restated(run: Run, parent: Artifact, state: Mapping[str, str]) -> Artifact | None:
    """The parent with a state that the port built itself, or `None` if that is refused."""
    child = parent.with_state(state)
    try:
        child.validate()
    except ProposalRefused as refusal:
        run.count(refusal.cause, refusal.detail)
        return None
    return child


def constraints(artifact: Artifact) -> str:
    """Sentences that tell a model the artifact's size cap and placeholders, if it has any."""
    lines = []
    if cap := declared(artifact.strategy, HasMaxChars):
        size = len(artifact.render())
        lines.append(f"The whole text may have at most {cap} characters; it now has {size}.")
    if artifact.placeholders:
        lines.append(f"Keep these placeholders as written: {', '.join(artifact.placeholders)}.")
    return "".join(f"\n{line}" for line in lines)
