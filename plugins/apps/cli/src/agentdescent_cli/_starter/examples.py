"""A file of examples as the [data] and [score] tables of a first config."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from agentdescent import ConfigError, Task, placeholders, resolve
from agentdescent.abilities import SupportsCheck, supports
from agentdescent_cli._config.data import FEWEST_ROWS
from agentdescent_cli._starter.answers import Answers, Kind, judged_by
from agentdescent_cli._starter.asking import Asker
from agentdescent_cli._starter.columns import Columns, inner_columns
from agentdescent_cli._starter.names import CHOICES, Role, is_one_of, role_of, words_in
from agentdescent_data import read_table, read_tasks
from agentdescent_scorers import Math

SCORERS = (
    *("exact", "contains", "numeric", "math", "json-fields", "token-f1", "list-f1", "checks"),
    *("tool-calls", "judge"),
)
"""Those that need no option."""
_OWN_RUBRIC = (
    "The reference is a rubric, and not a model answer. The answer meets each point of it."
)
_JINJA_STATEMENT = re.compile(r"\{%[-+]?\s*(?:if|elif|for|set)\b([^\n]*?)%\}")
_BESIDE_THE_INPUT = {"history": Role.HISTORY, "images": Role.IMAGES, "tools": Role.TOOLS}


@frozen(kw_only=True)
class Given:
    """What the user has said, by flags and by the prompt's text."""

    inputs: Sequence[str]
    expected: str | None
    scorer: str | None
    criteria: str | None
    encoding: str
    sheet: str | None
    prompt: str


@frozen
class Examples:
    """`columns` has the keys of [data] that say how to read the file."""

    columns: dict[str, Any]
    rows: int
    kind: Kind
    notes: list[str]
    template: str | None


def study(path: Path, given: Given, asker: Asker) -> Examples:
    if given.criteria is not None and not given.criteria.strip():
        raise ConfigError("--criteria is blank; say what a good answer does")
    if given.criteria and given.scorer not in (None, "judge"):
        raise ConfigError(f"--criteria is for a judge, and --scorer names {given.scorer!r}")
    columns = _columns(path, given, asker)
    keys = _input_keys(columns, given)
    read = partial(read_tasks, path, encoding=given.encoding, sheet=given.sheet, chat=True)
    ends_in_answers = "chat" in keys and read(input=keys.pop("chat"))[0].expected is not None
    expected, kind = given.expected, None
    if expected is None and not ends_in_answers:
        expected, kind = _standard(path, columns, given, asker)
    if given.criteria and not kind:
        kind = judged_by(given.criteria, "judged by your criteria")
    if not kind and role_of(expected or "") is Role.RUBRIC and given.scorer in (None, "judge"):
        kind = judged_by(_OWN_RUBRIC, "judged by each row's rubric")
    columns.take(*filter(None, [expected]))
    tasks = read(**keys, expected=expected)
    if len(tasks) < FEWEST_ROWS:
        raise ConfigError(f"{path} has {len(tasks)} rows; a run needs at least {FEWEST_ROWS}")
    if kind is None:
        _require_answers(path, tasks)
        has_choices = any(is_one_of(c, CHOICES) or _is_lettered(c) for c in keys["input"])
        kind = Answers(tasks, expected or "", has_choices, asker, given.scorer).kind()
        kind = _checked(kind, tasks, given.scorer, asker)
    keys |= {"expected": expected, "group": columns.group()}
    keys |= {"encoding": None if given.encoding == "utf-8" else given.encoding}
    notes = [*kind.notes, *_notes(columns, keys, tasks, given)]
    template = "jinja" if _JINJA_STATEMENT.search(given.prompt) else None
    return Examples(keys | {"sheet": given.sheet}, len(tasks), kind, notes, template)


def _columns(path: Path, given: Given, asker: Asker) -> Columns:
    read = partial(read_table, path, encoding=given.encoding, sheet=given.sheet)
    named = [*given.inputs, *filter(None, [given.expected])]
    table = read(columns=named)
    inner = {outer: paths for outer, paths in inner_columns(table).items() if outer not in named}
    if inner:
        paths = [each for paths in inner.values() for each in paths]
        table = read(columns=list(dict.fromkeys([*named, *paths])))
    columns = Columns.of(table, inner, asker)
    columns.take(*named)
    if not (given.inputs and given.expected):
        columns.require_header()
    return columns


def _input_keys(columns: Columns, given: Given) -> dict[str, Any]:
    """The keys for all that the model is given. `chat` is there if the input is a conversation."""
    if given.inputs:
        inputs = list(given.inputs)
        chat = next(filter(columns.holds_chats, inputs), None)
    else:
        chat = columns.chat()
        inputs = [chat] if chat else columns.inputs(_in_prompt(given))
    columns.take(*inputs, *_in_prompt(given))
    if chat:  # the reader finds the system text and the tools beside it
        columns.take(*columns.named(Role.TOOLS), *(c for c in columns.roles if c == "system"))
        return {"input": inputs, "chat": chat}
    beside = {
        key: found[0] for key, role in _BESIDE_THE_INPUT.items() if (found := columns.named(role))
    }
    columns.take(*beside.values())
    return {"input": inputs, **beside}


def _standard(
    path: Path, columns: Columns, given: Given, asker: Asker
) -> tuple[str | None, Kind | None]:
    """The column to expect, if there is one, and the kind if no look at answers is needed."""
    clear = columns.named(Role.TRUTH, Role.ANSWER)
    if given.criteria:
        return clear[0] if len(clear) == 1 else None, None
    rubrics = columns.named(Role.RUBRIC)
    # A rubric says more than a long model answer does, and less than a label or a number.
    if rubrics and all(map(columns.is_prose, clear)) and given.scorer in (None, "judge"):
        column = rubrics[0]
        if len(rubrics) > 1:
            column = asker.choose("Which column is the rubric?", "--expected", rubrics)
        if len(shared := {row[column].strip() for row in columns.table.rows} - {""}) == 1:
            columns.take(column)
            criteria = shared.pop()
            return clear[0] if clear else None, judged_by(criteria, "judged by the file's rubric")
        return column, None
    if column_of_answers := columns.answer():
        return column_of_answers, None
    question = f"{path} seems to have no column of answers. What should a judge look for in one?"
    criteria = asker.text(question, "--criteria TEXT, or name the column with --expected")
    return None, judged_by(criteria, "judged by your criteria")


def _require_answers(path: Path, tasks: Sequence[Task]) -> None:
    if unanswered := [task.id for task in tasks if task.expected is None]:
        raise ConfigError(
            f"{path}: the chat of {unanswered[0]!r} does not end with the assistant's answer; "
            "add one, or give --criteria for a judge"
        )


def _checked(kind: Kind, tasks: Sequence[Task], named: str | None, asker: Asker) -> Kind:
    """The kind with a scorer that takes every row."""
    while True:
        if named and named != kind.scorer:
            kind = evolve(kind, scorer=named, options={}, notes=[])
        if kind.scorer == "judge":
            return kind
        if kind.scorer == "math":
            try:
                Math()
            except ConfigError as missing:
                return evolve(kind, notes=[f"The {missing}."])
        scorer = resolve("scorer", {"name": kind.scorer, **kind.options})
        try:
            for task in tasks if supports(scorer, SupportsCheck) else ():
                scorer.check(task)
        except ConfigError as error:
            others = [name for name in SCORERS if name != kind.scorer]
            question = f"The {error}. Mend that row, or use another scorer."
            named = asker.choose(question, "--scorer", others)
        else:
            return kind


def _notes(
    columns: Columns, keys: dict[str, Any], tasks: Sequence[Task], given: Given
) -> list[str]:
    notes = []
    if unused := [column for column, role in columns.roles.items() if role is not Role.ASIDE]:
        notes.append(f"The model is not given {', '.join(unused)}; --input can be repeated.")
    if keys["group"]:
        notes.append(f"Rows with the same {keys['group']} stay on one side of the split.")
    systems = {str(t.history[0]) for t in tasks if t.history and t.history[0]["role"] == "system"}
    if len(systems) == 1:
        notes.append(
            "The rows have a system message, which is sent after your prompt. If that is the text "
            "to improve, move it from the rows into the prompt's file."
        )
    if tasks[0].expected is not None and len({task.expected for task in tasks}) == 1:
        notes.append("Every row expects the same, so a prompt could score 1 by saying only that.")
    return notes


def _in_prompt(given: Given) -> list[str]:
    """The names that the prompt's placeholders and Jinja statements use."""
    uses = [*placeholders(given.prompt), *_JINJA_STATEMENT.findall(given.prompt)]
    return re.findall(r"\w[\w-]*", " ".join(uses))


def _is_lettered(column: str) -> bool:
    return len(word := "".join(words_in(column)[-1:])) == 1 and word in "bcd"
