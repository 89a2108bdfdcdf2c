"""A scorer that compares numbers."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import Any

from attrs import Attribute, field, frozen

from agentdescent import ConfigError, Score, Task
from agentdescent_scorers._base import Scorer, as_text

_NUMBER = re.compile(
    r"""
    (?: (?<![\w)]) (?P<minus>[-−]) [$€£]? )?
    (?<![\d.]) (?P<size>
        \d+ / 0*[1-9]\d* (?![\d/]|\.\d)
      | (?: \d{1,3} (?:,\d{3})+ (?!\d) (?:\.\d+)? | \d+ (?:\.\d+)? | (?<!\w)\.\d+ )
        (?: [eE][-+]?\d{1,3} (?!\d) )?
    )
    """,
    re.VERBOSE,
)
_LONGEST_NUMBER = 1000


def _tolerance(_: object, attribute: Attribute[float], value: float) -> None:
    if not 0 <= value < math.inf:
        raise ConfigError(f"{attribute.name} must be a number of 0 or more, not {value!r}")


@frozen(kw_only=True)
class Numeric(Scorer):
    """1 if the last number in the output is the expected one, within either tolerance."""

    _name = "numeric"
    tolerance: float = field(default=0.0, validator=_tolerance)
    relative_tolerance: float = field(default=1e-9, validator=_tolerance)

    def __call__(self, task: Task, output: Any) -> Score:
        expected, found = self._expected(task), _numbers(as_text(output))
        if not found:
            return Score(0.0, f"Expected {task.expected}, but the output holds no number.")
        # Exact arithmetic, or 0.4 would not be within 0.1 of 0.3.
        relative = Fraction(str(self.relative_tolerance)) * abs(expected)
        allowed = max(Fraction(str(self.tolerance)), relative)
        right = [abs(value - expected) <= allowed for _, value in found]
        if right[-1]:
            return Score(1.0)
        feedback = f"Expected {task.expected}, but the last number in the output is {found[-1][0]}."
        return Score(0.0, feedback + " The right number comes earlier; end with it." * any(right))

    def _expected(self, task: Task) -> Any:
        found = _numbers(super()._expected(task))
        if len(found) != 1:
            raise self._refusal(task, "one number, such as 1,234.5")
        return found[0][1]


def _numbers(text: str) -> list[tuple[str, Fraction]]:
    return [
        (match[0], Fraction(match["size"].replace(",", "")) * (-1 if match["minus"] else 1))
        for match in _NUMBER.finditer(text.replace("...", " "))
        if len(match[0]) <= _LONGEST_NUMBER
    ]
