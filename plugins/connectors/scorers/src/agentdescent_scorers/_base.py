"""What the scorers share."""

from __future__ import annotations

import json
import unicodedata
from typing import Any, ClassVar

from attrs import asdict, field, frozen

from agentdescent import ConfigError, Score, Task
from agentdescent_scorers._lists import list_items
from agentdescent_scorers._prefixes import check_in

_LONGEST_QUOTE = 200
_CHOICES_LISTED = 10
_MOST_REMEMBERED = 10_000
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"") | {
    code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)
}
"""Curly quotes and full-width letters, digits and signs, each to its plain form."""


@frozen
class Scorer:
    _name: ClassVar[str]

    @property
    def identity(self) -> dict[str, Any]:
        """The name and the options, which a resumed run must share."""
        return {"name": self._name, **asdict(self, recurse=False, filter=lambda a, _: a.init)}

    def check(self, task: Task) -> None:
        """Raise `ConfigError` for a task that cannot be scored."""
        self._expected(task)

    def _expected(self, task: Task) -> Any:
        if task.expected is None:
            raise ConfigError(
                f"scorer {self._name!r} needs an expected answer; {task.id!r} has none"
            )
        return as_text(task.expected)

    def _refusal(self, task: Task, wanted: str) -> ConfigError:
        given = quoted(as_text(task.expected))
        return ConfigError(f"scorer {self._name!r} needs {wanted}; {task.id!r} expects {given}")


@frozen(kw_only=True)
class AnswerScorer(Scorer):
    """Compares an output with the expected answer, or with the best of a list of them."""

    whole_list: bool = False
    _prefixes: dict[str, str] = field(init=False, factory=dict, eq=False, repr=False)
    _passed: set[str] = field(init=False, factory=set, eq=False, repr=False)

    @property
    def identity(self) -> dict[str, Any]:
        """An option that release 0.1.0 lacked counts only when set, so that its runs compare."""
        return {k: v for k, v in super().identity.items() if k != "whole_list" or v}

    @property
    def warnings(self) -> list[str]:
        """One for each prefix, such as `icontains:`, in the tasks that were checked."""
        return [
            f"the expected answer of {task!r} begins with {prefix!r}, which scorer {self._name!r} "
            "takes literally; to have it understood, name the scorer 'checks', or 'judge' for a "
            "rubric"
            for prefix, task in self._prefixes.items()
        ]

    def check(self, task: Task) -> None:
        """Raise `ConfigError` for a task that cannot be scored."""
        if type(task.expected) is str and task.expected in self._passed:
            return
        whole = self._expected(task)
        if named := check_in(whole):
            self._prefixes.setdefault(named.prefix, task.id)
        for answer in self._choices(task) or [whole]:
            self._require(task, answer)
        if len(self._passed) < _MOST_REMEMBERED:  # a million rows may have only a few labels
            self._passed.add(whole)

    def __call__(self, task: Task, output: Any) -> Score:
        self.check(task)
        whole, text, choices = self._expected(task), as_text(output), self._choices(task)
        if self._is_the_list(list_items(task.expected), list_items(output)):
            return Score(1.0)
        if not choices:
            return self._score(whole, text)
        scores = [self._score(answer, text) for answer in choices]
        best = max([*scores, *self._scores_of_whole(whole, text)], key=lambda score: score.value)
        if best.value == 1 or len(choices) == 1:
            return best
        listed = ", ".join(map(quoted, choices[:_CHOICES_LISTED]))
        return Score(best.value, f"{best.feedback} Any one of these is right: {listed}.")

    def _score(self, expected: str, output: str) -> Score:
        raise NotImplementedError

    def _scores_of_whole(self, expected: str, output: str) -> list[Score]:
        """What an output earns against a list's own text."""
        return [self._score(expected, output)]

    def _require(self, task: Task, answer: str) -> None:
        """Raise `ConfigError` for an answer that no output could be compared with."""

    def _normal(self, text: str) -> str:
        return normal(text)

    def _choices(self, task: Task) -> list[str]:
        items = None if self.whole_list else list_items(task.expected)
        return list(dict.fromkeys(filter(str.strip, items))) if items else []

    def _is_the_list(self, wanted: list[str] | None, given: list[str] | None) -> bool:
        if wanted is None or given is None:
            return False
        return [*map(self._normal, wanted)] == [*map(self._normal, given)]


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def normal(text: str, case_sensitive: bool = False) -> str:
    """A text without the differences that a reader would not see or mind."""
    cased = text if case_sensitive else text.casefold()
    return " ".join(unicodedata.normalize("NFC", cased).translate(_AS_TYPED).split())


def quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")
