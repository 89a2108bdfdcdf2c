"""The true score that each selection policy reaches on the simulated world."""

import argparse
from statistics import fmean

from agentdescent import Policies
from benchmarks.ours import run_ours
from benchmarks.world import World

SELECTIONS = {
    "none (the pipeline)": None,
    "`single-head`": "single-head",
    "`beam`": "beam",
    "`beam`, `k = 3`": {"name": "beam", "k": 3},
    "`pareto`": "pareto",
    "`pareto`, `win_frequency`": {"name": "pareto", "mode": "win_frequency"},
    "`pareto`, `topk_aggregate`": {"name": "pareto", "mode": "topk_aggregate"},
    "`archive`": "archive",
    "`archive`, `performance`": {"name": "archive", "sampling": "performance"},
    "`archive`, `sigmoid_novelty`": {"name": "archive", "sampling": "sigmoid_novelty"},
    "`archive`, `uniform`": {"name": "archive", "sampling": "uniform"},
    "`archive`, `best`": {"name": "archive", "sampling": "best"},
    "`mcts`": "mcts",
}


def true_score(selection, seed, calls):
    world = World(seed)
    result = run_ours(world, calls, policies=Policies(selection=selection))
    assert world.calls == result.calls <= calls
    return world.true_score(result.rendered)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--calls", type=int, default=2500)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"The seed artifact scores {fmean(World(s).true_score('') for s in seeds):.3f}.\n")
    print("| Selection | Mean | Lowest | Highest |\n|---|---|---|---|")
    for label, selection in SELECTIONS.items():
        scores = [true_score(selection, seed, options.calls) for seed in seeds]
        print(f"| {label} | {fmean(scores):.3f} | {min(scores):.3f} | {max(scores):.3f} |")


if __name__ == "__main__":
    main()
