"""Caps on the size of one diff."""

from __future__ import annotations

from collections import deque
from typing import Any

from attrs import astuple, frozen

from agentdescent._contracts.decisions import AggregatorConfig
from agentdescent._contracts.edits import Diff
from agentdescent._contracts.errors import ConfigError, SeatConflictError


@frozen
class TrustRegion:
    """At most `ops` keys in a diff, and `chars` characters in each value."""

    ops: int
    chars: int

    def __attrs_post_init__(self) -> None:
        if not (self.ops >= 1 and self.chars >= 1):
            raise ConfigError(f"{self} would admit no diff; both limits must be at least 1")

    def admits(self, diff: Diff) -> bool:
        sizes = (len(str(value)) for value in diff.ops.values() if value is not None)
        return diff.size() <= self.ops and max(sizes, default=0) <= self.chars


_Limits = TrustRegion | tuple[int, int]


class AdaptiveTrustRegion:
    """A trust region that widens while merges go well and tightens after a bad one."""

    def __init__(
        self,
        initial: _Limits = (6, 32000),
        minimum: _Limits = (1, 2000),
        maximum: _Limits = (64, 512000),
        window: int = 10,
        widen: float = 1.25,
        tighten: float = 0.5,
        accept_rate_to_widen: float = 0.5,
    ) -> None:
        if window < 1 or widen <= 1 or not 0 < tighten < 1:
            raise ConfigError("a trust region needs window >= 1, widen > 1 and 0 < tighten < 1")
        if not 0 <= accept_rate_to_widen <= 1:
            raise ConfigError(f"accept_rate_to_widen is a share, not {accept_rate_to_widen}")
        self.current, self.minimum, self.maximum = (
            limits if isinstance(limits, TrustRegion) else TrustRegion(*limits)
            for limits in (initial, minimum, maximum)
        )
        if self.minimum.ops > self.maximum.ops or self.minimum.chars > self.maximum.chars:
            raise ConfigError(f"the minimum, {self.minimum}, exceeds the maximum, {self.maximum}")
        self.widen, self.tighten = widen, tighten
        self.accept_rate_to_widen = accept_rate_to_widen
        self.history = [self.current]
        self._recent: deque[str] = deque(maxlen=window)

    @property
    def identity(self) -> dict[str, Any]:
        """The options as given, so that a run is not resumed under other ones."""
        return {
            "limits": [astuple(region) for region in (self.history[0], self.minimum, self.maximum)],
            "window": self._recent.maxlen,
            "widen": self.widen,
            "tighten": self.tighten,
            "accept_rate_to_widen": self.accept_rate_to_widen,
        }

    def admits(self, diff: Diff) -> bool:
        return self.current.admits(diff)

    def observe(self, category: str) -> TrustRegion:
        """Hear one merge's outcome, and return the region for the next."""
        recent = self._recent
        recent.append(category)
        if len(recent) == recent.maxlen:
            wanted = recent.count("committed") + recent.count("oversized")
            if "oracle-rejected" in recent or "rolled-back" in recent:
                self._scale(self.tighten)
            elif wanted / len(recent) >= self.accept_rate_to_widen:
                self._scale(self.widen)
        return self.current

    def _scale(self, factor: float) -> None:
        def scaled(limit: int, low: int, high: int) -> int:
            step = max(1, abs(round(limit * factor) - limit))
            return min(high, max(low, limit + step if factor > 1 else limit - step))

        regions = (self.current, self.minimum, self.maximum)
        region = TrustRegion(*map(scaled, *map(astuple, regions)))
        if region != self.current:
            self.current = region
            self.history.append(region)
            self._recent.clear()


def region_of(config: AggregatorConfig) -> Any:
    """The config's `trust_region_policy`, or else its two fixed limits."""
    policy, usual = config.trust_region_policy, AggregatorConfig()
    fixed = TrustRegion(config.trust_region_ops, config.trust_region_chars)
    if policy is None:
        return fixed
    if isinstance(policy, type) or not hasattr(policy, "admits"):
        raise ConfigError(
            f"trust_region_policy must be a TrustRegion or an AdaptiveTrustRegion, not {policy!r}"
        )
    if fixed != TrustRegion(usual.trust_region_ops, usual.trust_region_chars):
        raise SeatConflictError(
            "trust_region_policy would override trust_region_ops and trust_region_chars; "
            "set the policy or the limits"
        )
    return policy
