"""A scorer that compares tool calls."""

from __future__ import annotations

from typing import Any

from attrs import frozen

from agentdescent import ConfigError, Score, Task, nearest_choice, unfence
from agentdescent.chat import read_calls
from agentdescent_scorers._base import Scorer, as_text, normal, quoted
from agentdescent_scorers._json import same, shown
from agentdescent_scorers._pairing import matches, matches_in_order, with_the_rest

Call = dict[str, Any]

_NO_CALL = ("none", "no call")
_FOR_THE_NAME = _OUT_OF_ORDER = 0.5
_MOST_FAULTS = 12


@frozen(kw_only=True)
class ToolCalls(Scorer):
    """Compares the calls that were made with the expected ones.

    A call earns half for its name and half for its share of right arguments. The sum is divided
    by the number of calls that were expected or made, whichever is greater.

    Args:
        ordered: Whether a right call in the wrong place earns only half.
        extra_arguments: Whether a call may have more arguments than the expected ones.
        case_sensitive: Whether letter case counts in an argument's text.
    """

    _name = "tool-calls"
    ordered: bool = False
    extra_arguments: bool = False
    case_sensitive: bool = False

    def __call__(self, task: Task, output: Any) -> Score:
        wanted, unread = self._expected(task), ""
        try:
            made = read_calls(unfence(output) if isinstance(output, str) else output)
        except ConfigError:
            made, unread = [], f"No tool was called; the answer was {quoted(as_text(output))}."
        if not wanted and not made:
            return Score(1.0)
        likeness = [[self._compare(one, other)[0] for other in made] for one in wanted]
        right = matches_in_order(likeness) if self.ordered else matches(likeness)
        pairs = with_the_rest(likeness, right)
        total, faults = 0.0, [unread] if unread else []
        for row, call in enumerate(wanted):
            if row not in pairs:
                faults.append(f"The call {_written(call)} is missing.")
                continue
            credit, wrong = self._compare(call, made[pairs[row]])
            if not wrong and row not in right:
                order = ", ".join(each["name"] for each in wanted)
                credit = _OUT_OF_ORDER
                wrong = [f"{_written(call)} should be call {row + 1} in the order {order}."]
            total += credit
            faults += wrong
        reason = "was not expected" if wanted else "was made, and no call was expected"
        unpaired = (call for column, call in enumerate(made) if column not in pairs.values())
        faults += [f"The call {_written(call)} {reason}." for call in unpaired]
        if len(faults) > _MOST_FAULTS:
            faults[_MOST_FAULTS:] = [f"There are {len(faults) - _MOST_FAULTS} more differences."]
        return Score(total / max(len(wanted), len(made)), " ".join(faults))

    def _expected(self, task: Task) -> Any:
        if normal(super()._expected(task)) in _NO_CALL:
            return []
        try:
            calls = read_calls(task.expected)
        except ConfigError as error:
            refusal = self._refusal(task, "tool calls as JSON, or [] for none")
            raise ConfigError(f"{refusal}: {error}") from error
        offered = [tool["function"]["name"] for tool in task.tools]
        for call in calls:
            if isinstance(call["arguments"], str):
                raise self._refusal(task, f"the arguments of {call['name']!r} as a JSON object")
            if offered and call["name"] not in offered:
                raise ConfigError(
                    f"{task.id!r} expects a call of {call['name']!r}, which is not among its "
                    f"tools; {nearest_choice(call['name'], offered)}"
                )
        return calls

    def _compare(self, wanted: Call, made: Call) -> tuple[float, list[str]]:
        """What one call earns in the place of another, and how it differs."""
        name, expected, given = wanted["name"], wanted["arguments"], made["arguments"]
        if name != made["name"]:
            return 0.0, []
        if isinstance(given, str):
            return _FOR_THE_NAME, [f"The arguments of {name} are no JSON object: {quoted(given)}."]
        extra = [] if self.extra_arguments else [key for key in given if key not in expected]
        faults = []
        for key, value in expected.items():
            if key not in given:
                faults.append(f"In {name}, {key} is missing; it should be {shown(value)}.")
            elif not same(value, given[key], self.case_sensitive):
                faults.append(
                    f"In {name}, {key} should be {shown(value)}, not {shown(given[key])}."
                )
        faults += [f"In {name}, {key} = {shown(given[key])} should be left out." for key in extra]
        wrong = len(faults) / (len(expected) + len(extra)) if faults else 0
        return 1 - (1 - _FOR_THE_NAME) * wrong, faults


def _written(call: Call) -> str:
    return f"{call['name']}({shown(call['arguments'])})"
