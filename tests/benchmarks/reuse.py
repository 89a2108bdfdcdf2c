"""What `reuse=` saves when ten rows are added to 100, or the scorer changes, on `Margins`."""

import argparse
import math
import random
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean, stdev

from attrs import evolve as changed

from agentdescent import Policies, evolve, read_evidence
from benchmarks.margins import Margins
from benchmarks.ours import small_arguments

ROWS, ADDED = 100, 10


def run(world, rows, optimizer, calls, **options):
    """A run on these rows of the world. Ids are places in the list, as they are in a file."""
    given = small_arguments(world)
    tasks = [
        changed(given["tasks"][row], id=str(n), meta={"row": row}) for n, row in enumerate(rows)
    ]

    def solve(text, task):
        return world.solve(text, task.meta["row"])

    def advise(text, failed):
        return world.advise(text, [rollout.task.meta["row"] for rollout in failed])

    given |= {"tasks": tasks, "run": solve, "propose_batch": advise, "max_calls": calls}
    return evolve(**given | options, policies=Policies(aggregator=optimizer))


def rollouts(folder):
    evidence = read_evidence(folder)
    return Counter((r.artifact, r.task.meta["row"], r.sample) for r in evidence.rollouts)


def paid_again(result, old, new):
    """The solver's calls, less the rollouts that the earlier run did not have."""
    calls = result.usage["solver"].calls if "solver" in result.usage else 0
    return calls - len(rollouts(new).keys() - rollouts(old).keys())


def trial(seed, optimizer, calls, folder):
    world, twin = (Margins(seed, ROWS + ADDED) for _ in range(2))
    old, new, rescored = (folder / name for name in ("old", "new", "rescored"))
    rows = random.Random(seed).sample(range(ROWS + ADDED), ROWS + ADDED)
    fresh = run(twin, rows, optimizer, calls)
    first = run(world, range(ROWS), optimizer, calls, run_dir=old)
    reusing = run(world, rows, optimizer, fresh.calls // 2, run_dir=new, reuse=old)
    options = {"reward": lambda task, output: 0.2 + 0.8 * output, "rounds": 0, "reuse": old}
    scored = run(world, range(ROWS), optimizer, calls, run_dir=rescored, **options)
    kept = rollouts(old).keys() & rollouts(rescored).keys()
    return {
        "seed": world.true_score(""),
        "earlier": world.true_score(first.rendered),
        "fresh": twin.true_score(fresh.rendered),
        "reusing": world.true_score(reusing.rendered),
        "fresh calls": fresh.calls,
        "reusing calls": reusing.calls,
        "paid again": paid_again(reusing, old, new),
        "rescored": len(kept) / len(rollouts(old)),
        "paid to rescore": paid_again(scored, old, rescored),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--calls", type=int, nargs="+", default=[600])
    parser.add_argument("--optimizers", nargs="+", default=["credit", "pipeline", "gepa"])
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(
        "| Optimizer | Seed | Earlier run | Fresh run | Its calls | With reuse | Its calls "
        "| Difference | Paid again | Rescored | Solver calls for that |\n" + "|---" * 11 + "|"
    )
    for optimizer in options.optimizers:
        for calls in options.calls:
            with tempfile.TemporaryDirectory() as folder:
                trials = [trial(seed, optimizer, calls, Path(folder, str(seed))) for seed in seeds]
            mean = {name: fmean(each[name] for each in trials) for name in trials[0]}
            gaps = [each["reusing"] - each["fresh"] for each in trials]
            error = stdev(gaps) / math.sqrt(len(gaps)) if len(gaps) > 1 else math.nan
            print(
                f"| `{optimizer}` | {mean['seed']:.3f} | {mean['earlier']:.3f} "
                f"| {mean['fresh']:.3f} | {mean['fresh calls']:,.0f} "
                f"| {mean['reusing']:.3f} | {mean['reusing calls']:,.0f} "
                f"| {fmean(gaps):+.3f} ± {error:.3f} | {mean['paid again']:g} "
                f"| {mean['rescored']:.0%} | {mean['paid to rescore']:g} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
