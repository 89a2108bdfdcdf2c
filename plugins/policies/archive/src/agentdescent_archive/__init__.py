"""Selection by weighted draws from the whole archive."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Literal, get_args

from agentdescent import Candidate, ConfigError, SelectionContext, hookimpl, nearest_choice
from agentdescent_population import BaseSelection

__all__ = ["Archive"]

_Sampling = Literal["novelty", "performance", "sigmoid_novelty", "uniform", "best"]
_UNSCORED = 0.5


class Archive(BaseSelection):
    """Draws parents from every candidate, by a weight that `sampling` names.

    - `performance`: exp(score / `temperature`);
    - `novelty`: that, over 1 + the times it was selected;
    - `sigmoid_novelty`: σ(10 (score − 0.5)) over the same, as in the Darwin Gödel Machine;
    - `uniform`: the same for all;
    - `best`: all on the first with the top score.

    An unscored candidate counts as 0.5.
    """

    def __init__(
        self,
        sampling: _Sampling = "novelty",
        temperature: float = 1.0,
        seed: int = 0,
        rng: random.Random | None = None,
    ) -> None:
        if sampling not in (known := get_args(_Sampling)):
            raise ConfigError(
                f"there is no sampling {sampling!r}; {nearest_choice(sampling, known)}"
            )
        if not temperature > 0:
            raise ConfigError(f"temperature must be above 0, not {temperature}")
        if temperature != 1 and sampling not in ("novelty", "performance"):
            raise ConfigError(f"sampling {sampling!r} would ignore temperature; remove it")
        self.sampling, self.temperature, self.seed, self.rng = sampling, temperature, seed, rng

    def pick(self, ctx: SelectionContext, n: int) -> list[Candidate]:
        return self.draw(ctx, self.weights(ctx.candidates), n)

    def weights(self, candidates: Sequence[Candidate]) -> list[float]:
        """Each candidate's chance in one draw."""
        merits = self._merits([_UNSCORED if c.score is None else c.score for c in candidates])
        if self.sampling in ("novelty", "sigmoid_novelty"):
            merits = [m / (1 + c.selected) for m, c in zip(merits, candidates, strict=True)]
        total = sum(merits)
        return [merit / total for merit in merits]

    def _merits(self, scores: list[float]) -> list[float]:
        top = max(scores)
        match self.sampling:
            case "uniform":
                return [1.0] * len(scores)
            case "best":
                return [float(place == scores.index(top)) for place in range(len(scores))]
            case "sigmoid_novelty":
                return [1 / (1 + math.exp(-10 * (score - 0.5))) for score in scores]
            case _:  # measured from the top, so that a low temperature cannot overflow
                return [math.exp((score - top) / self.temperature) for score in scores]


@hookimpl
def agentdescent_selection() -> dict[str, type]:
    return {"archive": Archive}
