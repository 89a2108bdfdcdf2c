"""Array types and operations that the parts of the model share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

TINY = 1e-30
"""Added before a logarithm or a division, where underflow may have left zero."""


def normalized(weights: Floats) -> Floats:
    """Shares that sum to one along the last axis."""
    shares: Floats = weights / (weights.sum(-1, keepdims=True) + TINY)
    return shares


def softmax(logs: Floats) -> Floats:
    return normalized(np.exp(logs - logs.max(-1, keepdims=True)))


def log_sum_exp(logs: Floats) -> Floats:
    """Along the last axis, which is short: numpy reduces far faster along the first."""
    logs = np.moveaxis(logs, -1, 0).copy()
    top = logs.max(0)
    total: Floats = top + np.log(np.exp(logs - top).sum(0))
    return total


def draw(weights: Floats, rng: np.random.Generator) -> Ints:
    """An index into the last axis, drawn in proportion to the weights."""
    totals = weights.cumsum(-1)
    drawn: Ints = (totals < rng.random((*totals.shape[:-1], 1)) * totals[..., -1:]).sum(-1)
    return drawn


def grown(array: NDArray[Any], shape: tuple[int, ...], fill: float = 0) -> NDArray[Any]:
    """The array in the corner of a larger one."""
    if array.shape == shape:
        return array
    larger = np.full(shape, fill, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


def run_starts(keys: Ints) -> Ints:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.diff(keys, prepend=-1))


def rank_in_run(keys: Ints) -> Ints:
    """For each key, how many equal ones stand directly before it."""
    starts = run_starts(keys)
    ranks: Ints = np.arange(len(keys)) - np.repeat(starts, np.diff(starts, append=len(keys)))
    return ranks


def sum_by(keys: Ints, rows: Floats, count: int) -> Floats:
    """The sum of the rows that have each key."""
    width = rows.shape[1]
    places = keys[:, None] * width + np.arange(width)
    sums = np.bincount(places.ravel(), rows.ravel(), count * width)
    return sums.reshape(count, width).astype(float, copy=False)
