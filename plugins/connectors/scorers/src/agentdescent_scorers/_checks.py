"""A scorer for expected cells that name their own check."""

from __future__ import annotations

import csv
import json
import re
from typing import Any

from attrs import frozen

from agentdescent import ConfigError, Score, Task
from agentdescent_scorers._base import Scorer, as_text, quoted
from agentdescent_scorers._json import last_object
from agentdescent_scorers._prefixes import OF_FORM, OF_TEXT, Check, check_in


@frozen(kw_only=True)
class Checks(Scorer):
    """1 if the output passes the check that its expected cell names, such as `icontains: hello`.

    A cell with no prefix asks for that very text. Letter case counts, except under `icontains`.
    """

    _name = "checks"

    def __call__(self, task: Task, output: Any) -> Score:
        check, text = self._expected(task), as_text(output).strip()
        if _passes(check, text) != check.negated:
            return Score(1.0)
        asked = f"{check.prefix} {check.value}".strip()
        return Score(0.0, f"The output must pass the check {quoted(asked)}, and does not.")

    def _expected(self, task: Task) -> Any:
        cell = super()._expected(task)
        check = check_in(cell) or Check("equals", False, cell.strip())
        if check.is_rubric:
            raise ConfigError(f"{task.id!r} has {check.prefix!r}, which needs the scorer 'judge'")
        if check.kind not in (OF_TEXT if check.value else (*OF_FORM, "equals")):
            raise ConfigError(
                f"scorer 'checks' cannot run the {check.prefix!r} of {task.id!r}; it has "
                f"{', '.join(OF_TEXT)}, and without a schema {' and '.join(OF_FORM)}"
            )
        if check.kind == "regex":
            try:
                re.compile(check.value)
            except re.error as error:
                raise self._refusal(task, f"a regular expression ({error})") from error
        return check


def _passes(check: Check, text: str) -> bool:
    kind, value = check.kind, check.value
    if kind.startswith("icontains"):
        kind, value, text = kind[1:], value.casefold(), text.casefold()
    match kind:
        case "equals":
            return text == value
        case "starts-with":
            return text.startswith(value)
        case "regex":
            return bool(re.search(value, text))
        case "contains":
            return value in text
        case "is-json":
            return _is_json(text)
        case "contains-json":
            in_brackets = text[text.find("[") : text.rfind("]") + 1]
            return last_object(text) is not None or _is_json(in_brackets)
    parts = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True))
    found = (part.strip() in text for part in parts if part.strip())
    return any(found) if kind == "contains-any" else all(found)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (RecursionError, ValueError):
        return False
    return True
