"""A scorer that compares lists whose order does not count."""

from __future__ import annotations

from typing import Any

from attrs import frozen

from agentdescent import Score, Task, unfence
from agentdescent_scorers._base import Scorer, as_text, normal, quoted
from agentdescent_scorers._lists import list_items

_ITEMS_LISTED = 20


@frozen(kw_only=True)
class ListF1(Scorer):
    """The F1 of the items in the output's JSON list against the expected ones, in any order."""

    _name = "list-f1"
    case_sensitive: bool = False

    def __call__(self, task: Task, output: Any) -> Score:
        expected, text = self._expected(task), unfence(as_text(output))
        found = list_items(text[text.find("[") : text.rfind("]") + 1])
        if found is None:
            return Score(0.0, 'The output must be a JSON list, such as ["one", "two"].')
        wanted, given = (
            {normal(item, self.case_sensitive): item for item in items}
            for items in (expected, found)
        )
        faults = {
            "Missing items": [item for key, item in wanted.items() if key not in given],
            "Extra items": [item for key, item in given.items() if key not in wanted],
        }
        feedback = " ".join(
            f"{kind}: {', '.join(map(quoted, items[:_ITEMS_LISTED]))}."
            for kind, items in faults.items()
            if items
        )
        if not feedback:
            return Score(1.0)
        return Score(2 * len(wanted.keys() & given.keys()) / (len(wanted) + len(given)), feedback)

    def _expected(self, task: Task) -> Any:
        super()._expected(task)
        if (items := list_items(task.expected)) is None:
            raise self._refusal(task, 'a list of texts or numbers, such as ["one", "two"]')
        return items
