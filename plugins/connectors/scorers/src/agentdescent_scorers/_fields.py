"""A scorer that compares JSON objects, field by field."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import field, frozen

from agentdescent import ConfigError, Score, Task
from agentdescent_scorers._base import Scorer, as_text
from agentdescent_scorers._json import last_object, same, shown


@frozen(kw_only=True)
class JsonFields(Scorer):
    """The share of the expected object's fields that the output's JSON object gets right.

    A nested field goes by its path, such as `address.city`. `fields` names those that count.
    """

    _name = "json-fields"
    fields: Sequence[str] | None = field(default=None)
    case_sensitive: bool = False

    @fields.validator
    def _are_names(self, _: object, fields: Any) -> None:
        is_list = isinstance(fields, list | tuple) and all(isinstance(f, str) for f in fields)
        if fields is not None and not (is_list and fields):
            raise ConfigError(f"fields must be a list of at least one name, not {fields!r}")

    def __call__(self, task: Task, output: Any) -> Score:
        expected, found = self._expected(task), last_object(as_text(output))
        if found is None:
            return Score(0.0, f"The output must be a JSON object with: {', '.join(expected)}.")
        given, faults = _leaves(found), []
        for path, value in expected.items():
            if path not in given:
                faults.append(f"{path} is missing; it should be {shown(value)}.")
            elif not same(value, given[path], self.case_sensitive):
                faults.append(f"{path} should be {shown(value)}, not {shown(given[path])}.")
        return Score(1 - len(faults) / len(expected), " ".join(faults))

    def _expected(self, task: Task) -> Any:
        text = super()._expected(task)
        try:
            whole = json.loads(text)
        except (RecursionError, ValueError):
            whole = None
        if not isinstance(whole, dict) or not whole:
            raise self._refusal(task, "a JSON object with at least one field")
        leaves = _leaves(whole)
        chosen: dict[str, Any] = {}
        for name in self.fields or ():
            under = {path: v for path, v in leaves.items() if f"{path}.".startswith(f"{name}.")}
            if not under:
                raise self._refusal(task, f"the field {name!r}")
            chosen |= under
        return chosen or leaves


def _leaves(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    leaves: dict[str, Any] = {}
    for key, value in data.items():
        nested = isinstance(value, dict) and value
        leaves |= _leaves(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return leaves
