"""`--from`: where the new run goes, and the splits that its rows keep."""

from __future__ import annotations

import itertools
from pathlib import Path

from attrs import evolve

from agentdescent import StoredRun, Task, open_run, stored_splits
from agentdescent_cli._config.data import Splits, read_file
from agentdescent_cli._config.schema import Config
from agentdescent_cli._stored import stored_run
from agentdescent_data import split_tasks

_SET_ASIDE = ("test", "held_out")


def directory_after(config: Config, reuse: Path) -> Path:
    """The first of `runs/CONFIG`, `runs/CONFIG-2` and so on that is free, or reused this run."""
    first = config.run_dir
    later = (first.with_name(f"{first.name}-{number}") for number in itertools.count(2))
    return next(folder for folder in itertools.chain([first], later) if _serves(folder, reuse))


def _serves(folder: Path, reuse: Path) -> bool:
    if not (stored := stored_run(folder)):
        return folder.resolve() != reuse.resolve()
    if not stored.result.reused:
        return False
    # The two runs may have been moved or copied together since.
    source = Path(stored.result.reused.run)
    began_beside = source.parent == Path(stored.metadata.get("run_dir", "")).parent
    return (folder.with_name(source.name) if began_beside else source).resolve() == reuse.resolve()


def keeping_splits(
    config: Config, fresh: Splits, run_dir: Path | None, reuse: Path | None
) -> Splits:
    """The rows as an earlier run had them. New ones bring each split to its `fresh` size.

    A split that has a file of its own is left as it is, and `evolve()` checks it.
    """
    resumed = stored_run(run_dir)
    if not (run := run_dir if resumed and resumed.result.reused else reuse):
        return fresh
    dealt = [name for name in _SET_ASIDE if not isinstance(config.data.get(name), str)]
    named = {"train": fresh.train, "held_out": fresh.held_out, "test": fresh.test}
    rows = [task for name in ("train", *dealt) for task in named[name]]
    others = [task for name in _SET_ASIDE if name not in dealt for task in named[name]]
    sides = stored_splits(run, [*rows, *others])[: len(rows)]
    if (stored := open_run(run)).format_version == 1:
        sides = _completed(config, stored, dealt, rows, sides)
    new = [task for task, side in zip(rows, sides, strict=True) if side is None]
    taken = {}
    for name in dealt:
        kept = [task for task, side in zip(rows, sides, strict=True) if side == name]
        share = min(1, max(0, len(named[name]) - len(kept)) / max(1, len(new)))
        new, more = split_tasks(new, share, config.data.get("seed", 0))
        taken[name] = type(named[name])(kept + more)
    aside = {id(task) for tasks in taken.values() for task in tasks}
    return evolve(fresh, train=[task for task in rows if id(task) not in aside], **taken)


def _completed(
    config: Config, stored: StoredRun, dealt: list[str], rows: list[Task], sides: list[str | None]
) -> list[str | None]:
    """Format 1 has no trace of a row that it never ran, such as an unfinished run's test rows.

    If rows have only been added at the end, dividing the first ones again gives their splits.
    """
    sizes, then = stored.sizes, dict[str, str]()
    rest = read_file(config, config.data["path"])[: sum(sizes[n] for n in ("train", *dealt))]
    for name in dealt:
        share = min(1, sizes[name] / max(1, len(rest)))
        rest, taken = split_tasks(rest, share, config.data.get("seed", 0))
        then |= {task.id: name for task in taken}
    then |= {task.id: "train" for task in rest}
    again = [then.get(task.id) for task in rows]
    if all(side in (None, split) for side, split in zip(sides, again, strict=True)):
        return again
    if not stored.results:  # The test rows can only come from those that it never ran.
        return [None if side == "unknown" else side for side in sides]
    never_run = sizes["train"] > sides.count("train")
    return [side or "train" for side in sides] if never_run else sides
