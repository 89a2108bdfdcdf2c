"""How often the true cost of a run lies in `plan`'s range, and how wide that range is."""

import argparse
import itertools
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import billing
from support.cli import cli

OPTIMIZERS = ("pipeline", "gepa", "credit")
# The forecast was fitted on seeds from 1000 up, in the world of hidden rules alone.
CASES = list(itertools.product(("margins", "rules"), (False, True), (False, True)))


def measure(seed, optimizer, folder):
    kind, long_prompt, judged = CASES[seed % len(CASES)]
    costs = []
    for command, *flags in (["plan"], ["plan", "--try", 5], ["run"]):
        config = billing.Project(seed, kind, optimizer, long_prompt, judged).write(folder)
        costs.append(cli(command, config, "--json", *flags).json["cost"])
    before, after, true = costs
    return {
        "groups": (
            "long prompt" if long_prompt else "short prompt",
            "judge" if judged else "no judge",
            f"world of {kind}",
        ),
        "held": [cost["low"] <= true <= cost["high"] for cost in (before, after)],
        "width": [cost["high"] / cost["low"] for cost in (before, after)],
    }


def row(name, runs):
    cells = [name, len(runs)]
    for when in (0, 1):
        cells += [sum(run["held"][when] for run in runs)]
        cells += [f"{median(run['width'][when] for run in runs):.1f}"]
    cells += [sum(run["width"][1] <= 2 for run in runs)]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optimizers", nargs="*", default=OPTIMIZERS)
    parser.add_argument("--runs", type=int, default=100, help="for each optimizer")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    print("| Runs | Count | In range | Width | In range after --try 5 | Width | Width up to 2 |")
    with tempfile.TemporaryDirectory() as scratch:
        billing.install(Path(scratch))
        for optimizer in given.optimizers:
            runs = []
            for seed in range(given.first_seed, given.first_seed + given.runs):
                with tempfile.TemporaryDirectory() as folder:
                    runs.append(measure(seed, optimizer, Path(folder)))
            print(row(optimizer, runs), flush=True)
            for group in sorted({group for run in runs for group in run["groups"]}):
                print(row(f"{optimizer}, {group}", [r for r in runs if group in r["groups"]]))


if __name__ == "__main__":
    main()
