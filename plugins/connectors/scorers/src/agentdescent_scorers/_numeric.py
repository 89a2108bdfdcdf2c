"""A scorer that compares numbers."""

from __future__ import annotations

import math
import re
from fractions import Fraction

from attrs import Attribute, field, frozen

from agentdescent import ConfigError, Score, Task
from agentdescent_scorers._base import AnswerScorer, quoted
from agentdescent_scorers._lists import list_items
from agentdescent_scorers._numbers import (
    Number,
    final_answer,
    is_plain,
    is_symbolic,
    marked,
    numbers_given,
    numbers_in,
)

_IN_ACCOUNTS = re.compile(r"[$€£]?\((?!\d+\))[$€£]?[\d.,]+\)")
"""How a ledger writes a negative amount."""


def _tolerance(_: object, attribute: Attribute[float], value: float) -> None:
    if not 0 <= value < math.inf:
        raise ConfigError(f"{attribute.name} must be a number of 0 or more, not {value!r}")


@frozen(kw_only=True)
class Numeric(AnswerScorer):
    r"""1 if the output's final number is the expected one, within either tolerance.

    The final number is the one in `\boxed{}` or after `####`, or else the last. The expected
    answer may be a worked solution that marks its own.
    """

    _name = "numeric"
    tolerance: float = field(default=0.0, validator=_tolerance)
    relative_tolerance: float = field(default=1e-9, validator=_tolerance)

    def _score(self, expected: str, output: str) -> Score:
        wanted, final, found = _wanted(expected), _final(output), numbers_in(output)
        shown = ", ".join(number.text for number in wanted)
        if is_symbolic(final):
            return Score(0.0, f"Expected {shown} as a plain number, not {quoted(final)}.")
        given = numbers_given(final) or found[-len(wanted) :]
        if not given:
            return Score(0.0, f"Expected {shown}, but the output holds no number.")
        # One answer may be given in two forms, but `3 or 4` is not right for 4.
        each = wanted * len(given) if len(wanted) == 1 else wanted
        if len(given) == len(each) and all(map(self._is_near, each, given)):
            return Score(1.0)
        said = ", ".join(number.text for number in given)
        if numbers_in(final):
            return Score(0.0, f"Expected {shown}, but the final answer is {said}.")
        feedback = f"Expected {shown}, but the last number in the output is {said}."
        earlier = len(wanted) == 1 and any(self._is_near(wanted[0], number) for number in found)
        return Score(0.0, feedback + " The right number comes earlier; end with it." * earlier)

    def _scores_of_whole(self, expected: str, output: str) -> list[Score]:
        wanted, final = _wanted(expected), _final(output)
        given = [] if is_symbolic(final) else numbers_given(final)
        are_right = all(any(self._is_near(each, number) for each in wanted) for number in given)
        return [Score(1.0)] if given and are_right else []

    def _require(self, task: Task, answer: str) -> None:
        if is_plain(answer):  # the usual case, which a file may have a million of
            return
        if _IN_ACCOUNTS.fullmatch(answer.strip()):
            raise self._refusal(task, "a minus sign, or none, in place of the parentheses")
        if is_symbolic(final_answer(answer) or answer):
            refusal = self._refusal(task, "a plain number")
            raise ConfigError(f"{refusal}; the scorer 'math' compares expressions")
        if not _wanted(answer):
            raise self._refusal(task, "one number, such as 1,234.5, or a text that ends `#### 7`")

    def _is_near(self, wanted: Number, given: Number) -> bool:
        values = [given.value]
        if wanted.is_percent != given.is_percent:  # 40% is right for 40 and for 0.4
            values.append(given.value * 100 if wanted.is_percent else given.value / 100)
        # Exact arithmetic, or 0.4 would not be within 0.1 of 0.3.
        relative = Fraction(str(self.relative_tolerance)) * abs(wanted.value)
        allowed = max(Fraction(str(self.tolerance)), relative)
        return any(abs(value - wanted.value) <= allowed for value in values)


def _final(output: str) -> str:
    """What an output marks as its answer. A bare list is all answer."""
    return output if list_items(output) else marked(output) or ""


def _wanted(expected: str) -> list[Number]:
    """The one number of an answer, or of each item of a list. It is empty for anything else."""
    each = [numbers_in(final_answer(item) or item) for item in list_items(expected) or [expected]]
    return [found[0] for found in each] if all(len(found) == 1 for found in each) else []
