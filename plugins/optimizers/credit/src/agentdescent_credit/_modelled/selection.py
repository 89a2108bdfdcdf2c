"""Chooses the set of edits with the highest expected score."""

from __future__ import annotations

import numpy as np

from agentdescent_credit._model.arrays import Mask
from agentdescent_credit._model.effects import Effects
from agentdescent_credit._text.composer import Composer

HARMFUL_RATE = 0.04
"""An edit that is expected to break this share of tasks is taken to be harmful."""
_LEAST_GAIN, _LEAST_LINES = 0.02, 40
"""A result must be worth either, as the best of many useless edits looks a little useful."""


def select(effects: Effects, composer: Composer, allowed: Mask) -> Mask:
    """Add edits while any is worth its cost, and then drop those that no longer are."""
    chosen = np.zeros(len(effects.rate), np.bool_)
    priority = np.zeros(len(chosen))
    while (worth := np.where(chosen | ~allowed, 0, effects.worth(chosen))).max(initial=0) > 0:
        # A large set grows by many edits at a time, as few of them will overlap.
        best = np.argsort(-worth, kind="stable")[: 1 + chosen.sum() // 24]
        best = best[worth[best] > 0]
        chosen[best], priority[best] = True, worth[best]
    while (worth := np.where(chosen, effects.worth(chosen), 0)).min(initial=0) < 0:
        worst = np.argsort(worth, kind="stable")[: 1 + chosen.sum() // 48]
        chosen[worst[worth[worst] < 0]] = False
    worth = effects.worth(chosen)
    for edit in np.flatnonzero(chosen)[::-1].tolist():
        missing = [needed for needed in composer.needs(edit) if not chosen[needed]]
        if missing and worth[edit] + worth[missing].sum() > 0:
            chosen[missing] = True
    return composer.build(chosen, priority)[0]


def is_worthwhile(effects: Effects, edits: Mask, risk: float) -> bool:
    """`risk` is the usual harm of an edit, which is what is lost if the model is wrong."""
    return effects.total(edits) >= min(_LEAST_GAIN, _LEAST_LINES * effects.line_cost) + 1.5 * risk


def select_all(effects: Effects, composer: Composer, allowed: Mask) -> Mask:
    """Every edit that is not taken to be harmful, as far as they can stand together."""
    nothing = np.zeros(len(effects.rate), np.bool_)
    worth = effects.worth(nothing)
    return composer.build(((effects.rate < HARMFUL_RATE) | (worth > 0)) & allowed, worth)[0]
