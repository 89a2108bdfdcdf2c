"""Selection on the Pareto frontier of per-task scores."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Literal, get_args

from agentdescent import Candidate, ConfigError, SelectionContext, hookimpl, nearest_choice
from agentdescent_pareto._frontier import undominated, win_weights
from agentdescent_population import BaseSelection

__all__ = ["ParetoFrontier", "win_weights"]

_Mode = Literal["per_instance", "topk_aggregate", "win_frequency"]
_DEFAULT_K = 5


class ParetoFrontier(BaseSelection):
    """Keeps specialists in play: candidates that are best on some task, whatever their mean.

    - `per_instance` takes in turn the candidates that no other dominates;
    - `win_frequency` draws by `win_weights`, which is GEPA's parent rule;
    - `topk_aggregate` takes in turn the `k` best by mean score.

    A task missing from a candidate's `per_task` counts as 0.
    """

    def __init__(
        self,
        mode: _Mode = "per_instance",
        k: int = _DEFAULT_K,
        seed: int = 0,
        rng: random.Random | None = None,
    ) -> None:
        if mode not in get_args(_Mode):
            raise ConfigError(f"there is no mode {mode!r}; {nearest_choice(mode, get_args(_Mode))}")
        if not isinstance(k, int) or k < 1:
            raise ConfigError(f"k must be a whole number of at least 1, not {k!r}")
        if k != _DEFAULT_K and mode != "topk_aggregate":
            raise ConfigError(f"mode {mode!r} would ignore k; use 'topk_aggregate' or remove k")
        self.mode, self.k, self.seed, self.rng = mode, k, seed, rng

    def pick(self, ctx: SelectionContext, n: int) -> list[Candidate]:
        if self.mode == "topk_aggregate":
            return self.rotate(self.top(ctx.candidates, self.k), ctx.round, n)
        rows = self._rows(ctx.candidates)
        if self.mode == "win_frequency":
            return self.draw(ctx, win_weights(rows), n)
        return self.rotate([ctx.candidates[i] for i in undominated(rows)], ctx.round, n)

    def _rows(self, candidates: Sequence[Candidate]) -> list[list[float]]:
        tasks = dict.fromkeys(task for candidate in candidates for task in candidate.per_task)
        if not tasks:
            raise ValueError(f"mode {self.mode!r} needs per_task scores, and no candidate has any")
        return [[candidate.per_task.get(task, 0.0) for task in tasks] for candidate in candidates]


@hookimpl
def agentdescent_selection() -> dict[str, type]:
    return {"pareto": ParetoFrontier}
