"""Where a run stands, in terms that mean the same under every optimizer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from agentdescent import Progress, Usage

_LEAST_SECONDS = 1
"""Over a shorter time, the pace says little."""


class Standing:
    """`limits` is the [run] table. The pace is this process's own, so a resumed run's is right."""

    def __init__(self, limits: Mapping[str, Any]) -> None:
        self._limits = limits
        self._first: Progress | None = None

    def of(self, now: Progress) -> dict[str, Any]:
        self._first = self._first or now
        spent = sum(now.usage.values(), Usage())
        return {
            "phase": now.phase,
            "calls": now.calls,
            "max_calls": self._limits.get("max_calls"),
            "tokens": spent.tokens,
            "cost": spent.cost,
            "max_cost": self._limits.get("max_cost"),
            "estimated": spent.estimated,
            "seconds": round(now.seconds, 1),
            "seconds_left": self._seconds_left(self._first, now),
            "seed_reward": now.seed_reward,
            "best_reward": now.held_out_reward,
            "waiting": now.retrying,
        }

    def _seconds_left(self, first: Progress, now: Progress) -> int | None:
        """Until the nearest limit is reached at the present pace. The search may end sooner."""
        limits, elapsed = self._limits, now.seconds - first.seconds
        left = [limits["max_seconds"] - now.seconds] if "max_seconds" in limits else []
        before = _used(first)
        for name, used in _used(now).items():
            if name in limits and used > before[name] and elapsed >= _LEAST_SECONDS:
                left.append((limits[name] - used) * elapsed / (used - before[name]))
        return max(0, round(min(left))) if left else None


def _used(now: Progress) -> dict[str, float]:
    spent = sum(now.usage.values(), Usage())
    return {
        "max_calls": now.calls,
        "max_tokens": spent.tokens,
        "max_cost": spent.cost or 0,
        "rounds": now.round if now.phase == "search" else 0,  # they do not limit the test
    }
