"""Gives a program's predictors counted models, on whichever thread they are called."""

from __future__ import annotations

from functools import cache
from typing import Any

from agentdescent_dspy._lm import counted
from agentdescent_dspy._meter import Meter


class CountedModels:
    """One rollout's counted copy of each model that its predictors use."""

    def __init__(self, meter: Meter, default: Any) -> None:
        self._meter, self._default = meter, default
        self._copies: dict[int, tuple[Any, Any]] = {}  # Holding a model keeps its id its own.

    def __deepcopy__(self, memo: Any) -> CountedModels:
        return self

    def attach(self, predictor: Any) -> None:
        """A program's own threads do not see `dspy.context`, so the predictor carries its model."""
        base: Any = type(predictor)
        predictor.__class__ = _counted_class(base)
        predictor._agentdescent_models = self

    def choose(self, own: Any = None) -> Any:
        """The model that DSPy would use here. `Module.get_lm` needs the same copy each time."""
        import dspy

        lm = own or dspy.settings.lm or self._default
        if not isinstance(lm, dspy.BaseLM):
            return lm  # DSPy says what is wrong with it.
        return self._copies.setdefault(id(lm), (lm, counted(lm, self._meter)))[1]


@cache
def _counted_class(base: Any) -> type:
    def get(self: Any) -> Any:
        return self._agentdescent_models.choose(vars(self).get("lm"))

    def put(self: Any, lm: Any) -> None:
        vars(self)["lm"] = lm

    return type(base.__name__, (base,), {"lm": property(get, put)})
