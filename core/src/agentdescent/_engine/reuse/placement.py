"""Keeps each task in the split that an earlier run gave it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from attrs import frozen

from agentdescent._contracts.errors import ConfigError, LedgerError
from agentdescent._contracts.tasks import Task
from agentdescent._engine.contents import Contents
from agentdescent._engine.duplicates import text_of, without
from agentdescent._engine.reuse.earlier import Earlier, read_earlier
from agentdescent._engine.reuse.rows import SPLITS, UNKNOWN, Side
from agentdescent._engine.settings import Settings
from agentdescent._engine.tasks import TaskIndex
from agentdescent._store.database import reading

ByName = dict[str, list[Task]]


@frozen
class Placement:
    """`record` is stored, so that a run resumes without the earlier one, which is then `None`."""

    splits: ByName
    record: dict[str, Any]
    earlier: Earlier | None


def place(given: ByName, share: float | None, settings: Settings) -> Placement | None:
    """The splits of a run that reuses another. `share` is to be held out, if none are given."""
    run_dir = None if settings.run_dir is None else Path(settings.run_dir)
    source = None if settings.reuse is None else Path(settings.reuse)
    if source and run_dir and source.resolve() == run_dir.resolve():
        raise ConfigError(f"{source} is the run to reuse, so the new run needs another directory")
    if run_dir and (record := _stored_record(run_dir)):
        # Under another path it may still be the same run, moved or copied.
        renamed = source and source.resolve() != Path(record["reused"]["run"]).resolve()
        if source and renamed and _identity(source) != record["origin"]:
            raise ConfigError(
                f"{run_dir} holds a run that reused {record['reused']['run']}, and not {source}; "
                "use a new run directory"
            )
        return Placement(_as_stored(given, record), record, None)
    if source is None:
        return None
    earlier = read_earlier(source, [*chain(*given.values())])
    splits, notes, removed = _placed(given, share, earlier)
    digest = TaskIndex().digest
    record = {
        "origin": earlier.record["identity"],
        "given": [*map(digest, chain(*given.values()))],
        "splits": {name: [*map(digest, tasks)] for name, tasks in splits.items()},
        "removed": removed,
        "lost": earlier.lost,
        "notes": notes,
    }
    return Placement(splits, record, earlier)


def _stored_record(run_dir: Path) -> Any:
    # There is no run yet, or opening it will say what is wrong.
    with suppress(LedgerError), reading(run_dir) as database:
        return database.get("reuse")
    return None


def _identity(run_dir: Path) -> Any:
    with reading(run_dir) as database:
        return database.get("run")["identity"]


def _as_stored(given: ByName, record: Mapping[str, Any]) -> ByName:
    """With other tasks than before these are other splits, which the run then refuses."""
    index = TaskIndex()
    tasks = {index.digest(task): task for task in chain(*given.values())}
    if tasks.keys() != {*record["given"]}:
        return given | {"held_out": given["held_out"] or given["train"][:1]}
    return {name: [tasks[digest] for digest in record["splits"][name]] for name in SPLITS}


def _placed(
    given: ByName, share: float | None, earlier: Earlier
) -> tuple[ByName, list[str], dict[str, int]]:
    offered = [(name, task) for name in SPLITS for task in given[name]]
    found = earlier.sides([task for _, task in offered])
    kept: ByName = {name: [] for name in SPLITS}
    new: ByName = {name: [] for name in SPLITS}
    undealt: list[Task] = []
    moved = 0
    for (name, task), side in zip(offered, found, strict=True):
        if side.leaked:
            continue
        free = share is not None and name == "train"
        split = _split_for(name, side, free)
        if free and side.split in ("", UNKNOWN):
            undealt.append(task)
        else:
            (kept if side.own else new)[split].append(task)
        moved += split != name and not (free and split == "held_out")
    if share is not None:
        held = len(kept["held_out"]) + len(new["held_out"])
        total = held + len(kept["train"]) + len(new["train"]) + len(undealt)
        _deal(undealt, max(1, round(share * total)) - held, new)
    splits, removed, later, contents = {}, {}, list[Task](), Contents()
    # With one text throughout, the ids tell the tasks apart.
    one_text = share is not None and len({text_of(contents, t) for t in given["train"]}) == 1
    for name in reversed(SPLITS):
        clean = without(contents, new[name], later)
        splits[name], removed[name] = kept[name] + clean, len(new[name]) - len(clean)
        later += [] if one_text and name == "held_out" else splits[name]
    for name in SPLITS:
        if not splits[name] and (name != "test" or given[name]):
            raise ConfigError(
                f"no {name.replace('_', '-')} task is left, as each task keeps the split that it "
                f"had in {earlier.folder}, and none is tested if the search has learnt from its "
                "group; add new tasks, or start afresh"
            )
    doubtful = sum(side.split == UNKNOWN for side in found[len(found) - len(given["test"]) :])
    notes = _notes(earlier, moved, sum(side.leaked for side in found), doubtful)
    del removed["test"]
    return {name: splits[name] for name in SPLITS}, list(notes), removed


def _split_for(offered: str, side: Side, free: bool) -> str:
    """`free` says that the caller left it open whether the task trains or is held out."""
    if side.split not in SPLITS:
        return offered
    if side.own or (free and side.split == "held_out"):
        return side.split
    # A copy of a later split's task is removed, as in any run, and does not add to that split.
    return min(offered, side.split, key=SPLITS.index)


def _deal(tasks: list[Task], wanted: int, splits: ByName) -> None:
    """Hold out about `wanted` of the tasks, in whole groups."""
    groups: dict[object, list[Task]] = {}
    for task in tasks:
        groups.setdefault(id(task) if task.group is None else task.group, []).append(task)
    for group in groups.values():
        is_held = wanted >= len(group) / 2
        splits["held_out" if is_held else "train"] += group
        wanted -= len(group) * is_held


def _notes(earlier: Earlier, moved: int, leaked: int, doubtful: int) -> Iterator[str]:
    if moved:
        yield f"{moved} tasks were put back in the split that they had in {earlier.folder}"
    if leaked:
        yield f"{leaked} test tasks were left out, as the earlier search learnt from their groups"
    if doubtful:
        yield (
            f"{doubtful} new test tasks may be edited copies of tasks that the earlier search "
            "learnt from, and which are no longer given; if so, the test score is optimistic"
        )
