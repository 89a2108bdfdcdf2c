"""Why each edit is in the result, or is not, and what it is estimated to add."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from agentdescent import Diff, Task
from agentdescent_credit._model.arrays import Mask
from agentdescent_credit._modelled.belief import Belief
from agentdescent_credit._modelled.selection import HARMFUL_RATE
from agentdescent_credit._verdicts import (
    CHANCE,
    CONSTRAINT,
    HARMFUL,
    ORPHANED,
    PROVEN,
    SUPERSEDED,
    Verdict,
)

_LIKELY, _LEAST_RUNS, _LEAST_FIXED = 0.8, 3, 3
_INERT, _WORTH_ALONE = 0.8, 20
_UNCHECKED = "unchecked: it was run too seldom to be worth the risk"
_TOGETHER = (
    "unproven: it is kept with the rest, as they did well together; its own share is not known"
)
_USELESS = "useless: it is not expected to add enough to be worth a line"


def verdicts(
    belief: Belief, kept: Mask, chosen: Mask, refusal: str, keep_all: bool
) -> list[Verdict]:
    if not belief.edits:
        return []
    effects, (low, high) = belief.effects, belief.scale
    effect = effects.posterior(kept)
    means, bounds = (
        effect.expected(effect.values),
        np.array([effect.quantile(q) for q in (0.025, 0.975)]).T,
    )
    gains = effect.expected(effect.values > 0)
    alone = effects.worth(np.zeros_like(kept))
    runs, (fixed, broke) = belief.table.included.sum(0), _changes(belief)
    allowed = belief.allowed(belief.edits)

    def why_kept(edit: int) -> str:
        rare = effects.inert[edit] * belief.edits <= CHANCE
        if rare and bounds[edit, 0] > 0 and len(fixed[edit]) >= _LEAST_FIXED:
            return PROVEN
        if gains[edit] >= _LIKELY and fixed[edit]:
            if bounds[edit, 0] <= 0:
                doubt = "its interval includes zero"
            elif rare:
                doubt = f"it was seen to fix fewer than {_LEAST_FIXED} of them"
            else:
                doubt = "its interval does not allow for the number of edits that were tried"
            return f"likely: it seems to help other tasks than its own, but {doubt}"
        if keep_all:
            return _TOGETHER
        return "unproven: it is expected to add more than it costs, on little evidence"

    def why_not(edit: int) -> str:
        if edit in belief.barred:
            return f"{CONSTRAINT}: {belief.barred[edit]}"
        if not allowed[edit]:
            return ORPHANED
        if chosen[edit]:
            return f"refused: it is in the best set, but {refusal or 'that has not been scored'}"
        if runs[edit] < _LEAST_RUNS and (belief.best[edit] or not kept.any()):
            return _UNCHECKED
        if belief.best[edit]:
            return "useless: with all the other good edits, it gains too little to be trusted"
        if effects.rate[edit] >= HARMFUL_RATE and means[edit] < 0 and broke[edit]:
            return HARMFUL
        if belief.worth[edit] > 0 and belief.any_score_changed:
            return SUPERSEDED if kept[belief.composer.needs(edit)].all() else ORPHANED
        if (
            kept.any()
            and alone[edit] > _WORTH_ALONE * effects.line_cost
            and effects.inert[edit] < _INERT
        ):
            return "redundant: the kept edits already do what it would"
        if runs[edit] < _LEAST_RUNS:
            return _UNCHECKED
        return _USELESS

    def verdict(edit: int, diff: Diff) -> Verdict:
        reason = why_kept(edit) if kept[edit] else why_not(edit)
        seen = Verdict(diff, bool(kept[edit]), reason, fixed[edit], broke[edit])
        if reason == _TOGETHER:  # the scores overruled the model, so its estimate would mislead
            return seen
        interval = tuple((bounds[edit] * (high - low)).tolist())
        return seen._replace(effect=float(means[edit]) * (high - low), interval=interval)

    return [verdict(edit, diff) for edit, diff in enumerate(belief.composer.diffs)]


def refused(belief: Belief, tasks: Sequence[Task]) -> list[tuple[Diff, str]]:
    """The edits that are clearly no good, with those written for these tasks first."""
    effects, shown, left_out = belief.effects, {task.id for task in tasks}, belief.worth < 0
    harmful = left_out & (effects.rate >= HARMFUL_RATE)
    edits = np.flatnonzero(harmful | left_out & (effects.inert >= _INERT))[::-1].tolist()
    edits.sort(key=lambda edit: shown.isdisjoint(belief.written_for[edit]))
    reasons = {edit: f"{CONSTRAINT}: {why}" for edit, why in belief.barred.items()}
    for edit in edits:
        reasons.setdefault(edit, HARMFUL if harmful[edit] else _USELESS)
    return [(belief.composer.diffs[edit], reason) for edit, reason in reasons.items()]


def _changes(belief: Belief) -> tuple[list[list[str]], list[list[str]]]:
    """For each edit, the other tasks that it is believed to fix and to break, as was seen."""
    table, posterior, tasks = belief.table, belief.posterior, np.arange(len(belief.cases))
    counted = ~table.trial[:, None]
    sides = [table.included & counted, ~table.included & counted]
    counts = [table.by_task(side.astype(np.float32)) for side in sides]
    with_it, without = (
        table.by_task(side * table.score[:, None]) / np.maximum(count, 1)
        for side, count in zip(sides, counts, strict=True)
    )
    compared = (counts[0] > 0) & (counts[1] > 0)
    fixed = compared & (with_it > without) & (posterior.causes.together(tasks) >= 0.5)
    fixed &= belief.effects.inert < 0.5
    broke = compared & (with_it < without) & (posterior.harm.chance(tasks) >= 0.5)
    ids = np.array([case.task.id for case in belief.cases], object)
    return [ids[column].tolist() for column in fixed.T], [
        ids[column].tolist() for column in broke.T
    ]
