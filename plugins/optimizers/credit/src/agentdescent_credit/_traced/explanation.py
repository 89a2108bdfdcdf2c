"""Why each edit is in the result, or is not, and what it is estimated to add."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from agentdescent_credit._traced.edits import Edit, EditSet
from agentdescent_credit._traced.lab import Drop, Lab
from agentdescent_credit._verdicts import CHANCE, PROVEN, Verdict


def verdicts(
    lab: Lab, committed: EditSet, refused: EditSet, rejected: Iterable[Drop]
) -> Iterator[Verdict]:
    edits = lab.edits
    for edit, (effect, *interval) in zip(edits.all, _effects(lab), strict=True):
        kept = bool(edit.bit & committed)
        reason = _why_kept(edit, lab) if kept else _why_not(edit, refused)
        fixed = (*(edit.own if edit.tried else ()), *edit.fixed)
        yield Verdict(edit.diff, kept, reason, fixed, tuple(edit.broke), effect, interval)
    for diff, word, why in rejected:
        yield Verdict(diff, False, f"{word}: {why}")


def _effects(lab: Lab) -> Iterator[list[float]]:
    """The mean and the 95% interval of the share of tasks that each edit fixes, less breaks."""
    values = 2 * lab.margin * (lab.edits.help.rates[:, None] - lab.edits.harm.rates).ravel()
    order = values.argsort()
    for helps, harms in zip(lab.edits.help.posterior, lab.edits.harm.posterior, strict=True):
        weights = np.outer(helps, harms).ravel()
        bounds = values[order[weights[order].cumsum().searchsorted([0.025, 0.975])]]
        yield [float(weights @ values), *bounds.tolist()]


def _why_kept(edit: Edit, lab: Lab) -> str:
    if edit.dropped:
        return f"doubted: {edit.dropped[1]}, but no set without it has passed the gate"
    if edit.bit & lab.edits.pardoned:
        return "pardoned: it was dropped, but the dropped edits together fixed more than they broke"
    if _chance_of(len(edit.fixed), lab) <= CHANCE:
        return PROVEN
    if edit.fixed:
        return "likely: it fixed other tasks than its own, but too few to rule out a lucky edit"
    if not edit.tried:
        return "unproven: it was not tried, as nearly all the edits before it had passed"
    return "unproven: it was seen to fix only what it was written for"


def _chance_of(fixes: int, lab: Lab) -> float:
    """A bound on the chance that noise alone credits any edit with so many fixes."""
    edits = len(lab.edits.all)
    # Noise must flip a task, and then flip it again for the search to confirm a culprit.
    expected = lab.rollouts * lab.noise.share**2 / edits
    return float(edits * np.prod(expected / np.arange(1, fixes + 1)))


def _why_not(edit: Edit, refused: EditSet) -> str:
    if edit.dropped:
        return ": ".join(edit.dropped)
    if edit.bit & refused:
        return "refused: the gate turned down the set that held it"
    return "unchecked: the run ended before it could be checked for harm and put to the gate"
