"""How often each gate commits noise and true gains, and how often the test interval is right."""

import argparse
import random
from statistics import fmean

import numpy as np

from agentdescent import (
    Aggregator,
    AggregatorConfig,
    Audit,
    Ledger,
    Task,
    Verifier,
)
from agentdescent.testing import make_artifact, make_card
from benchmarks.ours import run_ours
from benchmarks.world import World

GATES = ("paired", "default", "strict")
# The true gain of each candidate in turn, and the chance that an answer flips under a text.
OFFERS = {
    "20 that only reshuffle noise": ([0] * 20, 0.04),
    "the same, with 20% of answers flipping": ([0] * 20, 0.2),
    "a gain of 0.20, first": ([0.2], 0.04),
    "a gain of 0.20, after 19 of noise": ([0] * 19 + [0.2], 0.04),
    "a gain of 0.10, first": ([0.1], 0.04),
    "a gain of 0.05, first": ([0.05], 0.04),
}
STUDIES = {"default world, 100 test tasks": ({}, 100)}


def commits(gate, gains, flips, seed, held_out=100):
    """Whether the pipeline commits each of some candidates, offered in turn on fresh tasks.

    The seed can solve half of all tasks. A candidate adds its gain to the expected score.
    """
    rng = np.random.default_rng(seed)
    difficulty = rng.random(held_out)
    answers = {
        str(n): ((difficulty < 0.5 + gain / (1 - 2 * flips)) ^ (rng.random(held_out) < flips))
        .astype(float)
        .tolist()
        for n, gain in enumerate([0, *gains])
    }

    def score(artifact, tasks):
        row = answers[artifact.state["text"]]
        return sum(row[int(task.id)] for task in tasks) / len(tasks)

    verifier = Verifier(score, [Task(str(i), "") for i in range(held_out)], seed=seed)
    ledger, config = Ledger([make_artifact({"text": "0"})]), AggregatorConfig(batch_trigger=1)
    pipeline = Aggregator(ledger, verifier, Audit(), config, "full", acceptance=gate)
    for n in range(1, len(gains) + 1):
        pipeline.ingest(make_card({"text": str(n)}))
        yield pipeline.step()[0].category == "committed"


def commit_rate(gate, gains, flips, runs):
    """The share of runs that commit the true gain or, if none is offered, anything at all."""
    outcomes = (commits(gate, gains, flips, seed) for seed in range(runs))
    return fmean(list(outcome)[-1] if any(gains) else any(outcome) for outcome in outcomes)


def study(settings, size, seed):
    """A short `evolve()` and its true gain. Test tasks are drawn from those of `true_score`."""
    world = World(seed, train=30, held_out=30, **settings)
    drawn = random.Random(seed).choices(range(10**6, 10**6 + 1500), k=size)
    result = run_ours(
        world,
        None,
        rounds=4,
        test=[Task(f"test-{i}", str(task)) for i, task in enumerate(drawn)],
        run=lambda text, task: world.solve(text, int(task.prompt)),
    )
    return result, world.true_score(result.rendered) - world.true_score(result.seed_rendered)


def print_gates(runs):
    print("| Candidates | " + " | ".join(f"`{gate}`" for gate in GATES) + " |\n|---|---|---|---|")
    for label, (gains, flips) in OFFERS.items():
        rates = [f"{commit_rate(gate, gains, flips, runs):.1%}" for gate in GATES]
        print(f"| {label} | {' | '.join(rates)} |", flush=True)


def print_intervals(runs):
    print("| Runs | Covered | Changed | Covered if changed | True gain | Test | Held-out |")
    print("|---|---|---|---|---|---|---|")
    for label, (settings, size) in STUDIES.items():
        covered, changed, gains = [], [], []
        for seed in range(runs):
            result, truth = study(settings, size, seed)
            covered.append(result.test.interval[0] <= truth <= result.test.interval[1])
            changed.append(result.rendered != result.seed_rendered)
            gains.append((truth, result.test.gain, result.final_reward - result.seed_reward))
        shares = [fmean(covered), fmean(changed), fmean(np.compress(changed, covered))]
        cells = [f"{share:.1%}" for share in shares] + [f"{g:+.3f}" for g in np.mean(gains, axis=0)]
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print_gates(runs)
    print()
    print_intervals(runs)


if __name__ == "__main__":
    main()
