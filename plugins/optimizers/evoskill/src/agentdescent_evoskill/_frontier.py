"""EvoSkill's parent rule."""

import math

from agentdescent import Candidate, SelectionContext


class FrontierBest:
    """A selection policy: the top score, and the newest version among equals."""

    def select(self, ctx: SelectionContext, n: int) -> list[Candidate]:
        return [max(ctx.candidates, key=_rank, default=ctx.head)] * n


def _rank(candidate: Candidate) -> tuple[float, int]:
    return -math.inf if candidate.score is None else candidate.score, candidate.version
