"""Says how to install DSPy when it is missed."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

_MESSAGE = (
    'a DSPy program or model needs the `dspy` extra: in a clone, run `uv pip install ".[dspy]"` '
    'or `pip install ".[dspy]"`; elsewhere, `pip install "dspy>=3.5"`'
)


def naming_the_extra(function: Callable[_P, _R]) -> Callable[_P, _R]:
    @wraps(function)
    def call(*arguments: _P.args, **options: _P.kwargs) -> _R:
        try:
            return function(*arguments, **options)
        except ModuleNotFoundError as error:
            if error.name != "dspy":
                raise
            raise ModuleNotFoundError(_MESSAGE, name="dspy") from None

    return call
