"""Which columns the model is given, and which holds the answer."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from attrs import Factory, define

from agentdescent import ConfigError
from agentdescent_cli._starter.asking import Asker
from agentdescent_cli._starter.names import Role, is_shared_by_rows, role_of, words_in
from agentdescent_data import Table, fold, holds_messages

_SAMPLE = 2000
_PROSE_WORDS = 3
_FEWEST_GROUPS = 10
_IMAGE = re.compile(r"\.(png|jpe?g|gif|webp)\b|^data:image/|^https?://", re.IGNORECASE)
_LETTERS = "abcdefghij"
# A `subject` may be a mail's first line or a school subject, and a `source` a text or its origin.
_IF_PROSE = {"subject": Role.CONTEXT, "source": Role.UNKNOWN}
# Objects that wrap a row's fields, and the field of a public set's object that has the answers.
_WRAPPERS = ("inputs", "outputs", "vars")
_ANSWER_FIELDS = {"answer_start": "text", "normalized_aliases": "aliases", "types": "spans"}


def inner_columns(table: Table) -> dict[str, list[str]]:
    """For each column of objects that only wraps the columns that matter, their paths."""
    inner: dict[str, list[str]] = {}
    alone = sum(role_of(column) is not Role.ASIDE for column in table.columns) == 1
    for column in table.columns:
        value: Any = None
        with suppress(RecursionError, ValueError):
            value = json.loads(next((row[column] for row in table.rows if row[column]), ""))
        if isinstance(value, list) and value and isinstance(first := value[0], dict):
            if "answer_start" in first:
                inner[column] = [f"{column}.text"]
            elif len(value) == 1 and first.get("role") == "assistant" and first.get("content"):
                inner[column] = [f"{column}.0.content"]
        elif isinstance(value, dict):
            fields = [name for sign, name in _ANSWER_FIELDS.items() if {sign, name} <= value.keys()]
            wraps = fold(column) in _WRAPPERS and (fold(column) != "outputs" or len(value) == 1)
            if fields or wraps or alone:
                inner[column] = [f"{column}.{name}" for name in fields or value]
    return inner


@define
class Columns:
    """A table's columns, with what their names and a sample of their cells say about them."""

    table: Table
    roles: dict[str, Role]
    asker: Asker
    _cells: dict[str, list[str]] = Factory(dict)

    @classmethod
    def of(cls, table: Table, inner: dict[str, list[str]], asker: Asker) -> Columns:
        roles = {column: role_of(column) for column in table.columns if column not in inner}
        for outer, paths in inner.items():
            if role_of(outer) in (Role.TRUTH, Role.ANSWER, Role.INPUT) or len(paths) == 1:
                roles |= dict.fromkeys(paths, role_of(outer))
        columns = cls(table, roles, asker)
        columns._heed_cells()
        return columns

    def cells(self, column: str) -> list[str]:
        """Taken evenly, since a file may be sorted by its labels."""
        if column not in self._cells:
            rows = self.table.rows[:: 1 + len(self.table.rows) // _SAMPLE]
            self._cells[column] = [row[column].strip() for row in rows]
        return self._cells[column]

    def named(self, *roles: Role) -> list[str]:
        return [column for column, role in self.roles.items() if role in roles]

    def take(self, *columns: str) -> None:
        """Put columns beyond the reach of later choices."""
        for column in columns:
            self.roles.pop(column, None)

    def chat(self) -> str | None:
        """The column that holds whole conversations."""
        free = [column for column in self.roles if column not in self.named(Role.HISTORY)]
        chats = list(filter(self.holds_chats, free))
        if len(chats) > 1:
            return self.asker.choose("Several columns hold chats.", "--input", chats)
        return chats[0] if chats else None

    def inputs(self, in_prompt: Sequence[str]) -> list[str]:
        """The columns that the model needs, in the file's order. `in_prompt` has placeholders."""
        found = self.named(Role.INPUT) or [c for c in self.roles if c in in_prompt]
        if not found:
            free = self.named(Role.UNKNOWN) or self.named(Role.CONTEXT)
            found = [column for column in free if self.is_prose(column)] or free
            if len(found) != 1:
                question = "Which columns are the model's input?"
                return self.asker.choose_some(question, "--input", self._choices(found))
        wanted = {*found, *self.named(Role.CONTEXT)}
        return [c for c in self.roles if c in wanted and not self._repeats_the_row(c, wanted)]

    def answer(self) -> str | None:
        """The column of right answers, or `None` if no column could be that."""
        for role in (Role.TRUTH, Role.ANSWER, Role.RESULT, Role.UNKNOWN):
            found = self._without_codes(self.named(role))
            if len(found) == 1:
                return found[0]
            if found:
                question = "Which column holds the right answer?"
                return self.asker.choose(question, "--expected", self._choices(found))
        return None

    def group(self) -> str | None:
        """A column such as `customer_id` that rows share, in groups small enough to split."""
        for column in filter(is_shared_by_rows, self.roles):
            sizes = Counter(fold(row[column]) for row in self.table.rows)
            largest = max(sizes.values())
            if "" not in sizes and 1 < largest <= len(self.table.rows) / _FEWEST_GROUPS:
                return column
        return None

    def holds_chats(self, column: str) -> bool:
        return any(map(holds_messages, self.cells(column)))

    def is_prose(self, column: str) -> bool:
        cells = self.cells(column)
        return len(set(cells)) > len(cells) / 2 and fmean(map(size_in_words, cells)) >= _PROSE_WORDS

    def require_header(self) -> None:
        """A file with no header shows it: a column's name is among its own cells."""
        for column in self.named(Role.UNKNOWN):
            if self.cells(column).count(column) > 1 and not self.named(Role.ANSWER, Role.TRUTH):
                raise ConfigError(
                    f"the first row seems to be data, since {column!r} is a value of its own "
                    "column; add a row above it that names the columns, or give --input and "
                    "--expected"
                )

    def _heed_cells(self) -> None:
        """Correct what the names suggest, where the cells say otherwise."""
        letters = {column for column in self.roles if fold(column) in set(_LETTERS)}
        are_choices = {"a", "b", "c"} <= set(map(fold, letters)) and len(self.roles) > len(letters)
        tests: dict[Role, Callable[[str], object]] = {
            Role.IMAGES: _IMAGE.search,
            Role.HISTORY: holds_messages,
            Role.TOOLS: lambda cell: cell.startswith("[") and "name" in cell,
        }
        for column, role in list(self.roles.items()):
            cells = self.cells(column)
            is_constant = len(set(cells)) == 1 < len(cells)
            is_who = is_shared_by_rows(column) and not self.is_prose(column)
            if not any(row[column].strip() for row in self.table.rows):
                self.take(column)
            elif column in letters and are_choices:
                self.roles[column] = Role.CONTEXT
            elif words_in(column) == ["a"] and "q" in map(fold, self.roles):
                self.roles[column] = Role.ANSWER
            elif role in tests and not any(map(tests[role], cells)):
                self.roles[column] = Role.CONTEXT if role is Role.HISTORY else Role.UNKNOWN
            elif fold(column) in _IF_PROSE and self.is_prose(column):
                self.roles[column] = _IF_PROSE[fold(column)]
            elif is_who or (is_constant and role in (Role.UNKNOWN, Role.RESULT)):
                self.roles[column] = Role.ASIDE

    def _choices(self, likely: list[str]) -> list[str]:
        return list(dict.fromkeys([*likely, *self.roles]))

    def _repeats_the_row(self, column: str, inputs: set[str]) -> bool:
        """Whether it is another input with the answer after it, as a file for tuning may have."""

        def holds(other: str) -> bool:
            pairs = zip(self.cells(other), self.cells(column), strict=True)
            return other != column and all(part in whole for part, whole in pairs)

        answers = self.named(Role.TRUTH, Role.ANSWER, Role.RESULT)
        return any(map(holds, filter(self.is_prose, inputs))) and any(map(holds, answers))

    def _without_codes(self, columns: list[str]) -> list[str]:
        """Of a label's number and its name, a model can only know the name."""

        def names(code: str, other: str) -> bool:
            pairs = set(zip(self.cells(code), self.cells(other), strict=True))
            one_to_one = len(pairs) == len(set(self.cells(code))) == len(set(self.cells(other)))
            repeats = len(pairs) <= len(self.cells(code)) / 2
            return one_to_one and repeats and not all(map(str.isdigit, self.cells(other)))

        others = self.named(Role.TRUTH, Role.ANSWER, Role.RESULT, Role.UNKNOWN)
        codes = [column for column in columns if all(map(str.isdigit, self.cells(column)))]
        named = {code: next((o for o in others if names(code, o)), code) for code in codes}
        return list(dict.fromkeys(named.get(column, column) for column in columns))


def size_in_words(text: str) -> float:
    """Chinese and Japanese have no spaces, and about two characters to a word."""
    return len(text.split()) + sum("\u3040" <= letter <= "\u9fff" for letter in text) / 2
