"""An optimizer with DSPy's `compile`."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from agentdescent import ConfigError, EvolutionResult, Score
from agentdescent_dspy._extra import require_dspy
from agentdescent_dspy._identity import Models
from agentdescent_dspy._meter import Meter
from agentdescent_dspy._predictors import CountedModels
from agentdescent_dspy._search import Outcome, search


class AgentDescent:
    """Rewrites the instructions of a DSPy program's predictors.

    Args:
        metric: `metric(example, prediction)`, which gives a number from 0 to 1, or a
            `dspy.Prediction` with `score` and `feedback`. Any further parameters get `None`.
        reflection_lm: A DSPy model or a `prompt -> text` callable. The default is DSPy's own.
        **options: `aggregator`, which is `"gepa"` by default, and those of `evolve()`.

    Attributes:
        result: The last `compile`'s result, with its test score and its bill.
    """

    def __init__(
        self, metric: Callable[..., Any], *, reflection_lm: Any = None, **options: Any
    ) -> None:
        self.metric, self.reflection_lm, self.options = metric, reflection_lm, options
        self.result: EvolutionResult | None = None

    def compile(
        self,
        student: Any,
        *,
        trainset: Sequence[Any],
        valset: Sequence[Any] | None = None,
        testset: Sequence[Any] | None = None,
    ) -> Any:
        """A copy of the program with the best instructions found. `student` is unchanged."""
        require_dspy()
        import dspy

        predictors = dict(student.named_predictors())
        if not predictors:
            raise ConfigError("the program has no predictor, so it has no instruction to improve")
        if not dspy.settings.lm and not all(p.lm for p in predictors.values()):
            raise ConfigError("the program has no model; call dspy.configure(lm=...) first")
        # Worker threads do not inherit a `dspy.context`.
        settings = {"lm": dspy.settings.lm, "adapter": dspy.settings.adapter}
        self.result = search(
            {name: predictor.signature.instructions for name, predictor in predictors.items()},
            {"train": trainset, "val": valset, "test": testset},
            _describe,
            # Each rollout copies this, so it must not hold a model whose history grows.
            partial(self._attempt, student.deepcopy(), settings),
            self.reflection_lm or settings["lm"] or next(iter(predictors.values())).lm,
            self.options,
            Models.of(settings["lm"], predictors),
        )
        return _instructed(student, self.result.state)

    def _attempt(
        self, student: Any, settings: dict[str, Any], texts: dict[str, str], example: Any, _: bool
    ) -> Outcome:
        import dspy

        program, names = _instructed(student, texts), {}
        meter = Meter()
        models = CountedModels(meter, settings["lm"])
        for name, predictor in program.named_predictors():
            models.attach(predictor)
            names[id(predictor)] = name
        lm = settings["lm"] and models.choose(settings["lm"])
        with meter, dspy.context(**settings | {"lm": lm}, trace=[]):
            prediction = _predict(program, example.inputs())
            steps = [
                f"{names.get(id(predictor))} was given {inputs} and gave {dict(outputs)}"
                for predictor, inputs, outputs in dspy.settings.trace
            ]
            verdict = self.metric(example, prediction, *_unused_arguments(self.metric))
        feedback = [getattr(verdict, "feedback", ""), *steps * (len(steps) > 1)]
        score = float(getattr(verdict, "score", verdict))
        return Outcome(prediction, Score(score, "\n".join(filter(None, feedback))))


def _predict(program: Any, inputs: Any) -> Any:
    if inspect.getattr_static(program, "forward", None) is None and hasattr(program, "aforward"):
        return asyncio.run(program.acall(**inputs))
    return program(**inputs)


def _instructed(student: Any, texts: Mapping[str, str]) -> Any:
    program = student.deepcopy()
    for name, predictor in program.named_predictors():
        predictor.signature = predictor.signature.with_instructions(texts[name])
    return program


def _describe(example: Any) -> tuple[str, str | None]:
    try:
        inputs, labels = example.inputs(), example.labels()
    except (AttributeError, ValueError) as error:
        raise ConfigError("each example must be a dspy.Example(...).with_inputs(...)") from error
    return _lines(inputs), _lines(labels) or None


def _lines(fields: Any) -> str:
    return "\n".join(f"{name}: {value}" for name, value in fields.items())


def _unused_arguments(metric: Callable[..., Any]) -> list[None]:
    """A metric written for `dspy.GEPA` requires a trace and a predictor too."""
    parameters = inspect.signature(metric).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    return [None] * (len(required) - 2)
