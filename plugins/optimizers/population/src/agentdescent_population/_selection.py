"""What selection policies share."""

from __future__ import annotations

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence

from agentdescent import Candidate, SelectionContext


class BaseSelection(ABC):
    """A selection policy from one method, `pick`, which is asked only when there is a choice."""

    seed: int = 0
    rng: random.Random | None = None

    def select(self, ctx: SelectionContext, n: int) -> list[Candidate]:
        return self.pick(ctx, n) if len(ctx.candidates) > 1 else [ctx.head] * n

    @abstractmethod
    def pick(self, ctx: SelectionContext, n: int) -> list[Candidate]:
        """`n` parents from two or more candidates."""

    def draw(self, ctx: SelectionContext, weights: Sequence[float], n: int) -> list[Candidate]:
        """Weighted draws with replacement: from `rng`, or else by `seed` and the round."""
        rng = self.rng or random.Random(self.seed * 1_000_003 + ctx.round)
        return rng.choices(ctx.candidates, weights, k=n)

    @staticmethod
    def rotate(pool: Sequence[Candidate], start: int, n: int) -> list[Candidate]:
        """`n` of the pool in turn, from place `start`, going round as often as it takes."""
        return [pool[(start + i) % len(pool)] for i in range(n)]

    @staticmethod
    def top(candidates: Sequence[Candidate], k: int) -> list[Candidate]:
        """The `k` best by score. The unscored come first, and the earlier of equals."""
        return sorted(candidates, key=lambda c: -math.inf if c.score is None else -c.score)[:k]


class SingleHead(BaseSelection):
    """Always goes on from the head."""

    def pick(self, ctx: SelectionContext, n: int) -> list[Candidate]:
        return [ctx.head] * n
