"""Our own CPU for each call, under this checkout and under another Python, side by side.

python -m benchmarks.overhead --against RELEASED/bin/python [--only REGEX] [--repeats 3]

Each trial has its own process, and the two sides take turns. A figure is the median over the
repeats, less the CPU of the simulated model. "Same" compares the results of runs in rounds.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from itertools import product
from pathlib import Path
from statistics import median

OPTIMIZERS = ("pipeline", "credit")
DRIVERS = ("rounds", "barrier-free")
STRATEGIES = ("document", "files", "examples", "append-rules")
SHAPES = ("prose", "lines")


def trials(driver):
    """Each trial's title, the module that runs it, and its settings."""
    for name in map(" ".join, product(OPTIMIZERS, DRIVERS)):
        yield f"world, {name}", "speed_trials", {"name": name, "budget": 8000, "warm": True}
    for strategy, shape, optimizer in product(STRATEGIES, SHAPES, OPTIMIZERS):
        name = f"{optimizer} {driver}"
        settings = {"name": name, "budget": 1000, "strategy": strategy, "shape": shape}
        yield f"100 KB of {shape}, {strategy}, {name}", "overhead_trials", settings


def measure(python, module, settings):
    command = [python, "-c", f"from benchmarks.{module} import main; main()", json.dumps(settings)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


def compare(other, module, settings, repeats):
    """The runs of this checkout, and those of the other Python."""
    ours, theirs = [], []
    for seed in range(repeats):
        sides = [(sys.executable, ours), (other, theirs)]
        for python, runs in reversed(sides) if seed % 2 else sides:
            runs.append(measure(python, module, settings | {"seed": seed}))
    return ours, theirs


def outcomes(runs):
    return [(run["calls"], run["score"], run.get("digest")) for run in runs]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", required=True, metavar="PYTHON", help="the other interpreter")
    parser.add_argument("--only", default="", metavar="REGEX", help="picks trials by their titles")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--driver", choices=DRIVERS, default="rounds", help="for large artifacts")
    given = parser.parse_args()
    chosen = [trial for trial in trials(given.driver) if re.search(given.only, trial[0])]
    if not chosen or given.repeats < 1:
        parser.error("--only and --repeats leave no trial to run")
    print("| Trial | Here, ms a call | Other, ms a call | Ratio | Same |\n|---|---|---|---|---|")
    for title, module, settings in chosen:
        ours, theirs = compare(given.against, module, settings, given.repeats)
        here, there = (1000 * median(run["cpu"] for run in runs) for runs in (ours, theirs))
        same = "yes" if outcomes(ours) == outcomes(theirs) else "no"
        same = same if "rounds" in settings["name"] else ""
        print(f"| {title} | {here:.3f} | {there:.3f} | {here / there:.2f} | {same} |", flush=True)


if __name__ == "__main__":
    main()
