"""Which columns are the question and the answer, and what kind of answer it is."""

from __future__ import annotations

import json
import re
from pathlib import Path
from statistics import fmean

from attrs import frozen

from agentdescent import ConfigError
from agentdescent_cli._config.data import FEWEST_ROWS
from agentdescent_data import Table, read_table, read_tasks

_ANSWERS = ("expected", "label", "answer", "target", "output", "intent", "category", "class")
_QUESTIONS = ("input", "question", "prompt", "text", "query", "message", "utterance")
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d+)?")
_MOST_LABELS, _LABEL_CHARS, _PHRASE_WORDS = 200, 60, 4


@frozen
class Guess:
    path: Path
    encoding: str
    sheet: str | None
    inputs: list[str]
    expected: str
    answers: list[str]

    @property
    def labels(self) -> list[str]:
        """The distinct answers, if they are few and short enough to be classes."""
        distinct = sorted(set(self.answers))
        few = len(distinct) <= min(_MOST_LABELS, len(self.answers) / 3)
        short = all(len(label) <= _LABEL_CHARS and "\n" not in label for label in distinct)
        return distinct if few and short else []

    @property
    def scorer(self) -> str:
        if all(map(_is_object, self.answers)):
            return "json-fields"
        if not self.labels and all(map(_NUMBER.fullmatch, self.answers)):
            return "numeric"
        words = fmean(len(answer.split()) for answer in self.answers)
        return "exact" if self.labels or words <= _PHRASE_WORDS else "token-f1"

    @property
    def description(self) -> str:
        kinds = {"json-fields": "JSON objects", "numeric": "numbers", "token-f1": "free text"}
        usual = f"{len(self.labels)} labels" if self.labels else "short phrases"
        return f"the answers are {kinds.get(self.scorer, usual)}"

    @property
    def starter_prompt(self) -> str:
        if self.scorer == "json-fields":
            keys = dict.fromkeys(key for answer in self.answers for key in json.loads(answer))
            return f"Reply with one JSON object, with these keys: {', '.join(keys)}.\n"
        if self.labels:
            listed = ", ".join(self.labels)
            return f"Classify the message as one of: {listed}. Reply with the label only.\n"
        form = "a number" if self.scorer == "numeric" else "the answer only"
        return f"Answer the question. Reply with {form}.\n"


def guess(
    path: Path, inputs: list[str], expected: str | None, encoding: str, sheet: str | None
) -> Guess:
    named = [*inputs, *[expected] * (expected is not None)]
    table = read_table(path, encoding=encoding, sheet=sheet, columns=[n for n in named if n])
    free = [column for column in table.columns if column not in named]
    if len(free) < (not inputs) + (expected is None):
        raise ConfigError(f"{path} needs a column of inputs and another of answers")
    if expected is None:
        question = None if inputs else _named(free, _QUESTIONS) or _longest(table, free)
        rest = [column for column in free if column != question]
        expected = _named(rest, _ANSWERS) or rest[-1]
    free = [column for column in free if column != expected]
    inputs = inputs or [_named(free, _QUESTIONS) or _longest(table, free)]
    tasks = read_tasks(path, input=inputs, expected=expected, encoding=encoding, sheet=sheet)
    if len(tasks) < FEWEST_ROWS:
        raise ConfigError(f"{path} has {len(tasks)} rows; a run needs at least {FEWEST_ROWS}")
    return Guess(path, encoding, sheet, inputs, expected, [task.expected.strip() for task in tasks])


def _named(columns: list[str], names: tuple[str, ...]) -> str | None:
    words = {column: re.findall(r"[a-z]+", column.lower()) for column in columns}
    usable = [column for column in columns if "id" not in words[column]]
    return next((column for name in names for column in usable if name in words[column]), None)


def _longest(table: Table, columns: list[str]) -> str:
    """The column with the most text, leaving aside those whose names say they are answers."""
    others = [column for column in columns if not _named([column], _ANSWERS)] or columns
    return max(others, key=lambda column: sum(len(row[column]) for row in table.rows))


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
