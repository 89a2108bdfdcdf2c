"""Finds an earlier run's rows among some tasks, whatever their order, ids and labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentdescent._contracts.encoding import content_digest, is_json, plain
from agentdescent._contracts.tasks import Task, context_of
from agentdescent._engine.contents import Contents
from agentdescent._engine.duplicates import text_of
from agentdescent._store.records import RowRecord

SPLITS = ("train", "held_out", "test")
UNKNOWN = "unknown"
"""The split of a task that may be an edited copy of a row which a proposer has seen."""


class RowMaker:
    """An object that many tasks share is taken apart only once."""

    def __init__(self) -> None:
        self._contents = Contents(lasting=True)

    def __call__(self, task: Task, digest: str = "", split: str = "") -> RowRecord:
        prompt, columns, context = text_of(self._contents, task)
        whole_context = plain(context_of(task), lambda image: image.digest)
        annotations = {name: task.meta[name] for name in task.meta.keys() - task.inputs.keys()}
        return RowRecord(
            digest,
            str(task.id),
            content_digest([task.prompt, task.inputs, whole_context], self._contents),
            content_digest([prompt, columns, context]),
            content_digest([prompt, context]),
            content_digest(task.expected, self._contents),
            split,
            task.group or "",
            annotations=content_digest(annotations) if annotations else "",
        )


def holds_objects(task: Task) -> bool:
    """Whether JSON cannot hold it, so that its stored record says too little of it."""
    return not (is_json(task.prompt) and is_json(task.expected) and is_json(dict(task.inputs)))


def pair(old: Iterable[RowRecord], new: Sequence[RowRecord]) -> dict[int, RowRecord]:
    """For each new row, by its place, the old one that gave the solver just the same."""
    earlier: defaultdict[str, list[RowRecord]] = defaultdict(list)
    for row in old:
        earlier[row.question].append(row)
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, row in enumerate(new):
        if row.question in earlier:
            places[row.question].append(place)
    pairs = {
        own[0]: earlier[question][0]
        for question, own in places.items()
        if len(own) == len(earlier[question]) == 1
    }
    # Rows that ask the same are told apart by their ids, unless those are only places in a file.
    renumbered = any(new[place].id != row.id for place, row in pairs.items())
    passes = [("id", "label"), ("label",), ("id",), ()] if renumbered else [("id",)]
    for question, own in places.items():
        left = [] if own[0] in pairs else earlier[question]
        for fields in passes if left else ():
            waiting: defaultdict[tuple[str, ...], list[RowRecord]] = defaultdict(list)
            for row in reversed(left):
                waiting[_key(row, fields)].append(row)
            for place in own:
                if place not in pairs and (alike := waiting[_key(new[place], fields)]):
                    pairs[place] = alike.pop()
            left = [row for rows in waiting.values() for row in reversed(rows)]
    return pairs


def _key(row: RowRecord, fields: Sequence[str]) -> tuple[str, ...]:
    return tuple(getattr(row, name) for name in fields)


class Side(NamedTuple):
    """Where a task belongs. `split` is empty for one that the earlier run knew nothing like."""

    split: str
    own: bool = False
    """Whether it was there itself. Otherwise a copy of it was, or a task of its group."""
    leaked: bool = False
    """Whether it is a test task, and the search has learnt from another of its group."""


def sides(old: Iterable[RowRecord], new: Sequence[RowRecord], lost: bool) -> list[Side]:
    """`lost` says that the search also learnt from rows of which nothing is known."""
    placed = [row for row in old if row.split]
    pairs = pair(placed, new)
    paired = {row.digest for row in pairs.values()}
    gone = [row for row in placed if row.digest not in paired]
    # A row whose spelling or other columns have changed is still that row.
    prompts, copies = _one_split(placed, "prompt"), _one_split(placed, "text")
    edited = {row.prompt: row.split for row in gone if row.prompt in prompts}
    found = [
        Side(pairs[place].split, own=True)
        if place in pairs
        else Side(copies.get(row.text) or edited.get(row.prompt, ""), own=row.prompt in edited)
        for place, row in enumerate(new)
    ]
    groups: defaultdict[str, set[str]] = defaultdict(set)
    present = [row._replace(split=side.split) for row, side in zip(new, found, strict=True)]
    for row in (*gone, *present):
        if row.group and row.split:
            groups[row.group].add(row.split)
    replaced = {row.id for row in gone if row.split != "test"}

    def settled(row: RowRecord, side: Side) -> Side:
        first = min(groups.get(row.group, ()), key=SPLITS.index, default="")
        if side.split:
            return side._replace(leaked=side.split == "test" and first not in ("", "test"))
        return Side(first or (UNKNOWN if lost or row.id in replaced else ""))

    return [*map(settled, new, found)]


def _one_split(rows: Iterable[RowRecord], field: str) -> dict[str, str]:
    """The split of each value. One that lay in several, such as a shared prompt, tells nothing."""
    splits: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows:
        splits[getattr(row, field)].add(row.split)
    return {value: names.pop() for value, names in splits.items() if len(names) == 1}
