"""Selection by upper confidence bound."""

import math

from agentdescent import Candidate, ConfigError, SelectionContext, hookimpl
from agentdescent_population import BaseSelection

__all__ = ["MCTS"]


class MCTS(BaseSelection):
    """Picks the unvisited first, then by score + `exploration` × √(ln all visits / its visits)."""

    def __init__(self, exploration: float = 1.4) -> None:
        if not 0 <= exploration < math.inf:
            raise ConfigError(f"exploration must be finite and at least 0, not {exploration}")
        self.exploration = exploration

    def pick(self, ctx: SelectionContext, n: int) -> list[Candidate]:
        visits = sum(candidate.selected for candidate in ctx.candidates)

        def bound(candidate: Candidate) -> float:
            if not candidate.selected:
                return math.inf
            doubt = math.sqrt(math.log(visits) / candidate.selected)
            return (candidate.score or 0.0) + self.exploration * doubt

        return self.rotate(sorted(ctx.candidates, key=bound, reverse=True), 0, n)


@hookimpl
def agentdescent_selection() -> dict[str, type]:
    return {"mcts": MCTS}
