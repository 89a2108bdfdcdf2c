"""The true gain on 30 to 250 noisy rows, beside the peers.

python -m benchmarks.small [table] [unsound] [conditions] [varied] [peers] [--only credit]

With no part named, it prints `table`.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.small_cells import CELLS, Cell, Gain
from benchmarks.small_trials import CONDITIONS, PEER_SETTINGS

OURS = ("credit", "pipeline", "keep every edit")
BEST_PEER = "best peer"
METHODS = (*OURS, "gepa default, 30% held out", BEST_PEER)
MARGINS, RULES = Cell("margins", 100, 600), Cell("rules", 100, 600)
OTHER_MARGINS = (
    {"sound": 0.25},
    {"sound": 0.8, "harmful": 0.1},
    {"harmful": 0.7},
    {"damage": 0.4},
    {"jitter": 0.5, "sampling": 0.4},
    {"sampling": 0},
    {"topics": 30},
    {"deficit": 0.8},
    {"overfit": 1},
    {"drag": 0.02},
    {"cue": 0},
)
VARIED = (
    *(MARGINS._replace(shape=shape) for shape in OTHER_MARGINS),
    Cell("margins", 60, 1000),
    Cell("margins", 250, 600),
    Cell("rules", 60, 300),
    Cell("rules", 200, 1000),
    RULES._replace(mislabelled=0.4),
    RULES._replace(shape={"copied": 1}),
    RULES._replace(shape={"misplaced": 0.3}),
)
PARTS = {
    "table": (CELLS, METHODS),
    "unsound": ([MARGINS._replace(shape={"sound": 0, "harmful": h}) for h in (1, 0)], OURS),
    "conditions": ([MARGINS], ("credit", *CONDITIONS)),
    "varied": (VARIED, METHODS),
    "peers": (CELLS, (*PEER_SETTINGS, BEST_PEER)),
}


class Measured(NamedTuple):
    method: str
    gain: Gain
    proven: float | None  # share of runs that called a line proven


def measure(method, cell):
    """One process for each, with a peer's in the peers' environment."""
    python = os.environ["PEERS_PYTHON"] if method in PEER_SETTINGS else sys.executable
    given = json.dumps([method, cell])
    command = [python, "-c", "from benchmarks.small_trials import main; main()", given]
    figures, proven = json.loads(subprocess.check_output(command).splitlines()[-1])
    return Measured(method, Gain(*figures), proven)


def settings(method):
    """What must be run for a method. The best peer is chosen after the fact, for each cell."""
    return list(PEER_SETTINGS) if method == BEST_PEER else [method]


def measurements(cells, methods, jobs):
    """Each cell with the best setting of each method, in order and as soon as they are known."""
    needed = dict.fromkeys(name for method in methods for name in settings(method))
    pool = ThreadPoolExecutor(jobs)
    try:
        begun = [{name: pool.submit(measure, name, cell) for name in needed} for cell in cells]
        for cell, runs in zip(cells, begun, strict=True):
            tried = {m: [runs[name].result() for name in settings(m)] for m in methods}
            yield cell, {m: max(tried[m], key=lambda each: each.gain.mean) for m in methods}
    finally:
        pool.shutdown(cancel_futures=True)


def print_header(*columns):
    print(f"\n| Workload | Rows, calls | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 2)}")


def print_part(cells, methods, jobs):
    for cell in filter(Cell.lacks, cells):
        print(f"Skipped {cell}: {cell.lacks()}.")
    print_header("Method", "Gain", "Harmed", "Lines", "Calls", "Runs with a proven line")
    summary = []
    for cell, row in measurements([cell for cell in cells if not cell.lacks()], methods, jobs):
        for method, (setting, gain, proven) in row.items():
            name = method if method == setting else f"{method}: {setting}"
            share = f"{proven:.0%}" if method.startswith("credit") else ""
            print(f"| {cell} | {name} | {gain} | {share} |", flush=True)
        gains = (f"{each.gain.mean:+.3f} ± {each.gain.error:.3f}" for each in row.values())
        summary.append(f"| {cell} | {' | '.join(gains)} |")
    if len(summary) > 1 and 1 < len(methods) <= len(METHODS):
        print_header(*methods)
        print(*summary, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--only", nargs="+", metavar="WORD", help="methods that begin with one")
    parser.add_argument("--workload", choices=("margins", "rules"), help="default: both")
    parser.add_argument("--seeds", type=int, help="default: 40, or 10 for each bank of rules")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at once")
    chosen, plans = parser.parse_args(), []
    if chosen.seeds is not None and chosen.seeds < 2:
        parser.error("a standard error needs at least 2 seeds")
    for part in chosen.parts or ["table"]:
        if part not in PARTS:
            parser.error(f"no part {part!r}; choose from: {', '.join(PARTS)}")
        cells, methods = PARTS[part]
        cells = [c for c in cells if chosen.workload in (None, c.workload)]
        methods = [m for m in methods if m.startswith(tuple(chosen.only or [""]))]
        if not cells or not methods:
            parser.error(f"--only and --workload leave nothing of {part}")
        has_peers = any(settings(method)[0] in PEER_SETTINGS for method in methods)
        if has_peers and "PEERS_PYTHON" not in os.environ:
            parser.error("the peers need PEERS_PYTHON, which `nox -s bench` sets; or give --only")
        plans.append(([cell._replace(seeds=chosen.seeds) for cell in cells], methods))
    for cells, methods in plans:
        print_part(cells, methods, chosen.jobs)


if __name__ == "__main__":
    main()
