"""Seeded draws from two Beta posteriors.

Draws come from inverting the distribution function, so with one seed a better posterior never
draws lower. numpy's own sampler rejects and redraws, which would let more evidence lower the share.
"""

from __future__ import annotations

import zlib

import numpy as np
from numpy.typing import NDArray

from agentdescent import BetaPosterior

# A rate is sin² of an angle. Even steps of the angle resolve a posterior near 0 or 1 as well.
_EDGES = np.linspace(0, np.pi / 2, 4097)
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2
_LOG_SIN, _LOG_COS = np.log(np.sin(_MIDDLES)), np.log(np.cos(_MIDDLES))


def share_above(upper: BetaPosterior, lower: BetaPosterior, samples: int, seed: str) -> float:
    """The share of draws in which `upper` exceeds `lower`."""
    rng = np.random.default_rng(zlib.crc32(seed.encode("utf-8", "surrogatepass")))
    first, second = rng.random((2, samples))
    return float(np.mean(_angles(upper, first) > _angles(lower, second)))


def _angles(posterior: BetaPosterior, quantiles: NDArray[np.float64]) -> NDArray[np.float64]:
    log_density = (2 * posterior.alpha - 1) * _LOG_SIN + (2 * posterior.beta - 1) * _LOG_COS
    mass = np.concatenate([[0], np.cumsum(np.exp(log_density - log_density.max()))])
    return np.asarray(np.interp(quantiles * mass[-1], mass, _EDGES))
