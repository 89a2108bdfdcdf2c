"""Which columns fill the seed's placeholders, and what would be sent unfilled."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from attrs import evolve

from agentdescent._abilities.callables import SupportsChat
from agentdescent._abilities.lookup import declared
from agentdescent._abilities.strategies import HasKind
from agentdescent._contracts.artifact import Artifact
from agentdescent._contracts.columns import annotation_names, as_inputs, columns_for
from agentdescent._contracts.errors import LedgerError, nearest_choice
from agentdescent._contracts.tasks import Task, placeholders
from agentdescent._engine.settings import Settings
from agentdescent._engine.splits import Splits
from agentdescent._store.reading import open_run, read_evidence

_ENOUGH_FOR_THE_COLUMNS = 10_000
_JINJA = re.compile(
    r"\{%[-+]?\s*[a-z]+\b[^{}]*%\}"  # a statement
    r"|\{\{-\s*[^\W\d][^{}]*\}\}"  # an expression that trims the space before it
    r"|\{\{\s*[^\W\d]\w*(?:\s*[.|\[(~+*]|\s+(?:-|if |or ))[^{}]*\}\}"  # more than a name
)
_OTHER_TAG = re.compile(r"\{\{[^{}\"'\n]*[^\W\d][^{}\"'\n]*\}\}")
_OTHER_SLOT = re.compile(r"\{(\w+)[.!:\[][^{}\s\"']*\}|\$(\w+)")
_ABOUT_THE_ANSWER = re.compile(
    r"answer|label|solution|rationale|reasoning|explanation|expected|gold|truth|note", re.I
)


def names_in(seed: Artifact) -> list[str]:
    return [placeholder.strip("{ }") for placeholder in seed.placeholders]


def fill_from_columns(
    splits: Splits, seed: Artifact, settings: Settings
) -> tuple[Splits, list[str]]:
    """Make inputs of the annotations that the seed names, and withhold the others from edits."""
    if not (_is_prose(seed) or declared(settings.run or settings.agent, SupportsChat)):
        return splits, []  # the braces are code, and nothing fills them
    annotations = annotation_names(
        task for tasks in splits.by_name().values() for task in tasks[:_ENOUGH_FOR_THE_COLUMNS]
    )
    names = [placeholder.strip("{ }") for placeholder in placeholders(seed.render())]
    seed.withheld = frozenset(annotations - {"input", *names})
    if not (columns := columns_for(names, annotations)):
        return splits, []
    unused = _begun_without(settings.run_dir, columns)
    changed = {
        name: as_inputs(_without(tasks, {columns[n] for n in unused}), columns.keys() - unused)
        for name, tasks in splits.by_name().items()
    }
    warnings = [
        f"this run began without the column {columns[name]!r} in its placeholder, and goes on "
        "that way; to fill it, use a new run directory"
        for name in sorted(unused)
    ]
    warnings += [
        f"the column {column!r} fills a placeholder, so the solver sees it; if it gives the "
        "answer away, reword the placeholder"
        for name, column in columns.items()
        if name not in unused and _ABOUT_THE_ANSWER.search(column)
    ]
    return evolve(splits, **changed), warnings  # type: ignore[arg-type]


def unfilled(seed: Artifact, run: Any, tasks: Sequence[Task]) -> Iterator[str]:
    """What a chat model would be sent as it is written. Any other solver may fill it itself."""
    if not declared(run, SupportsChat) or not _is_prose(seed):
        return
    if tag := _JINJA.search(seed.render()):
        yield (
            f"the prompt has Jinja syntax, such as {tag[0][:60]}, which is sent as it is written; "
            'to render it, set template = "jinja" under [artifact], or use with_jinja() in Python'
        )
    elif other := next(_in_other_syntax(seed.render(), tasks[0]), None):
        yield (
            f"nothing fills {other[:60]}, so it is sent as it is written; a placeholder is "
            "{name} or {{name}}, for a column whose name has no space"
        )
    for placeholder, name in zip(seed.placeholders, names_in(seed), strict=True):
        if name == "input" or not (lacking := sum(name not in task.meta for task in tasks)):
            continue
        where = "" if lacking == len(tasks) else f" for {lacking:,} of {len(tasks):,} tasks"
        advice = nearest_choice(name, ["input", *(str(n) for n in tasks[0].meta if n != name)])
        yield f"nothing fills {placeholder}{where}, so it is sent as it is written; {advice}"


def _in_other_syntax(text: str, task: Task) -> Iterator[str]:
    """Such as `{{Target language}}` and `{{ .Prompt }}`, or `$name` where that is a column."""
    yield from (tag for tag in _OTHER_TAG.findall(text) if not placeholders(tag))
    for slot in _OTHER_SLOT.finditer(text):
        if (slot[1] or slot[2]) in ("input", *task.meta):
            yield slot[0]


def _is_prose(seed: Artifact) -> bool:
    return bool(declared(seed.strategy, HasKind, "prose") == "prose")


def _begun_without(run_dir: Any, columns: dict[str, str]) -> set[str]:
    """Release 0.1.0 read no other columns, and its answers cannot be compared with filled ones."""
    with suppress(LedgerError):  # There is no run yet, or opening it will say what is wrong.
        if run_dir is not None:
            if open_run(run_dir).format_version == 1:
                return set(columns)
            if stored := [*chain.from_iterable(read_evidence(run_dir).splits.values())]:
                return {name for name in columns if all(name not in task.meta for task in stored)}
    return set()


def _without(tasks: list[Task], columns: set[str]) -> list[Task]:
    if not columns:
        return tasks
    return [evolve(t, meta={k: v for k, v in t.meta.items() if k not in columns}) for t in tasks]
