"""Scorers that compare texts."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from attrs import field, frozen

from agentdescent import ConfigError, Score, Task
from agentdescent_scorers._base import AnswerScorer, as_text, normal, quoted
from agentdescent_scorers._lists import list_items

# Thai, kana and Han are written without spaces, so each character stands as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Indic vowel signs are parts of words, though `\w` leaves them out.
_LETTER = f"(?:(?![{_UNSPACED}])[\\w\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(f"[{_UNSPACED}]|{_LETTER}+")
_WORDS_LISTED = 20


@frozen(kw_only=True)
class _Cased(AnswerScorer):
    case_sensitive: bool = False

    def _normal(self, text: str) -> str:
        return normal(text, self.case_sensitive)


@frozen(kw_only=True)
class Exact(_Cased):
    """1 if the output is the expected answer, whatever its spacing and, by default, its case."""

    _name = "exact"

    def _score(self, expected: str, output: str) -> Score:
        return _compare(expected, output, self.case_sensitive)


@frozen(kw_only=True)
class Contains(_Cased):
    """1 if the output holds the expected answer as whole words: `4` is not in `42` or `4.5`."""

    _name = "contains"

    def _score(self, expected: str, output: str) -> Score:
        if _holds(self._normal(output), self._normal(expected)):
            return Score(1.0)
        return Score(0.0, f"The output must contain {quoted(expected)}, and does not.")

    def _require(self, task: Task, answer: str) -> None:
        if not answer.strip():
            raise self._refusal(task, "some text to look for")


@frozen(kw_only=True)
class Regex(_Cased):
    """Finds the answer with a pattern, and compares it with the expected one as `Exact` does.

    The answer is the last match, or its first group that matched. For a task with no expected
    answer, any match scores 1.
    """

    _name = "regex"
    pattern: str = field()

    @pattern.validator
    def _compiles(self, _: object, pattern: str) -> None:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ConfigError(f"{pattern!r} is not a regular expression: {error}") from error

    def check(self, task: Task) -> None:
        """Any task can be scored."""
        if task.expected is not None:
            super().check(task)

    def __call__(self, task: Task, output: Any) -> Score:
        flags = re.MULTILINE | (0 if self.case_sensitive else re.IGNORECASE)
        matches = [match for match in re.finditer(self.pattern, as_text(output), flags) if match[0]]
        if not matches:
            return Score(0.0, f"Nothing in the output matches the pattern {self.pattern}")
        if task.expected is None:
            return Score(1.0)
        answer = next(
            (group for group in matches[-1].groups() if group is not None), matches[-1][0]
        )
        return super().__call__(task, answer)

    def _score(self, expected: str, output: str) -> Score:
        return _compare(expected, output, self.case_sensitive)


@frozen(kw_only=True)
class TokenF1(AnswerScorer):
    """The F1 of the output's words against the expected ones, ignoring case and punctuation."""

    _name = "token-f1"

    def _score(self, expected: str, output: str) -> Score:
        wanted, given = _words(expected), _words(output)
        if not wanted:
            return _compare(expected, output, case_sensitive=False)
        differences = (("Missing words", wanted - given), ("Extra words", given - wanted))
        feedback = " ".join(
            f"{kind}: {', '.join([*words][:_WORDS_LISTED])}."
            for kind, words in differences
            if words
        )
        return Score(2 * (wanted & given).total() / (wanted.total() + given.total()), feedback)

    def _require(self, task: Task, answer: str) -> None:
        if not _words(answer) and list_items(task.expected) is None:
            raise self._refusal(task, "at least one word")


def _compare(expected: str, answer: str, case_sensitive: bool) -> Score:
    if normal(expected, case_sensitive) == normal(answer, case_sensitive):
        return Score(1.0)
    feedback = f"Expected {quoted(expected)}, but the answer was {quoted(answer)}."
    if normal(expected) == normal(answer):
        feedback += " Only the letter case is wrong."
    elif expected.strip() and _holds(normal(answer), normal(expected)):
        feedback += " The right answer is in there, but it must stand alone."
    return Score(0.0, feedback)


def _holds(text: str, part: str) -> bool:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, part[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, part[-1]) else ""
    if part[0].isdigit():  # not the end of a longer number, nor a negative one
        before += r"(?<!\d[.,])(?<!(?<!\w)[-−])"
    if part[-1].isdigit():
        after += r"(?![.,]\d)"
    return bool(re.search(before + re.escape(part) + after, text))


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(normal(text)))
