"""The small-data cells, how a cell is scored, and the baseline that keeps every edit."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from statistics import mean, stdev
from typing import Any, NamedTuple

from benchmarks.margins import Margins
from benchmarks.rules import Bank, Rules, bank
from support.data import DATA


class Cell(NamedTuple):
    workload: str
    rows: int
    calls: int
    mislabelled: float = 0
    shape: dict[str, Any] | None = None  # fields of `Margins`, or keywords of `_reworded`
    seeds: int | None = None  # in place of 40 for margins, and 10 for each bank of rules

    def __str__(self) -> str:
        wrong = [f"{self.mislabelled:.0%} mislabelled"] if self.mislabelled else []
        shape = [f"{name}={value}" for name, value in (self.shape or {}).items()]
        return f"{', '.join([self.workload, *wrong, *shape])} | {self.rows}, {self.calls:,}"

    def lacks(self) -> str | None:
        """Why the cell cannot run here, if it cannot."""
        if self.workload == "margins" or all((DATA / n).is_dir() for n in ("banking77", "rules")):
            return None
        return "no data: set AGENTDESCENT_DATA to a folder that holds banking77/ and rules/"

    def worlds(self) -> Iterator[Any]:
        shape = self.shape or {}
        if self.workload == "margins":
            yield from (Margins(seed, self.rows, **shape) for seed in range(self.seeds or 40))
            return
        for name in ("transfers", "cards"):
            rules = _reworded(bank(name), **shape)
            for seed in range(self.seeds or 10):
                yield Rules(rules, seed, self.rows, self.mislabelled)


def _reworded(rules: Bank, copied: float = 0, misplaced: float = 0) -> Bank:
    """Other advice: a share of the rules repeat their message, and a share are another row's."""
    rng, (ruled, unseen) = random.Random(0), rules

    def advice(text: str, rule: str) -> str:
        draw = rng.random()
        return text if draw < copied else rng.choice(ruled)[2] if draw >= 1 - misplaced else rule

    return [(text, label, advice(text, rule)) for text, label, rule in ruled], unseen


class Gain(NamedTuple):
    """True score of the result less the seed's, over a cell's worlds."""

    mean: float
    error: float
    harmed: float  # share of runs that ended more than 0.01 below the seed
    lines: float
    calls: float

    def __str__(self) -> str:
        return "{:+.3f} ± {:.3f} | {:.0%} | {:.1f} | {:.0f}".format(*self)


CELLS = (
    Cell("margins", 30, 150),
    Cell("margins", 100, 600),
    Cell("margins", 250, 2000),
    Cell("rules", 30, 150),
    Cell("rules", 100, 600),
    Cell("rules", 100, 600, 0.2),
)


def gain(cell: Cell, optimize: Callable[[Any, int], str]) -> Gain:
    """`optimize(world, calls)` returns the text of its result."""
    runs = [(world, optimize(world, cell.calls)) for world in cell.worlds()]
    gains = [world.true_score(text) - world.true_score("") for world, text in runs]
    return Gain(
        mean(gains),
        stdev(gains) / len(gains) ** 0.5,
        mean(each < -0.01 for each in gains),
        mean(world.lines(text) for world, text in runs),
        mean(world.calls for world, _ in runs),
    )


def keep_every_edit(world: Any, calls: int) -> str:
    """Passes over the rows, and adds the advice for each four failures that have had none."""
    rng, lines, failed, advised = random.Random(world.seed), [], [], set()
    for _ in range(3):
        for task in rng.sample(range(world.rows), world.rows):
            if world.calls + 2 > calls:
                break
            if task not in advised and world.solve("\n".join(lines), task) < 1:
                failed.append(task)
                advised.add(task)
            if len(failed) == 4:
                lines += world.advise("\n".join(lines), failed)
                failed = []
    return "\n".join(lines + (world.advise("\n".join(lines), failed) if failed else []))
