"""Slots kept busy, wall time to a score, and the engine's CPU, side by side with the peers.

python -m benchmarks.speed [slots] [race] [wide] [cpu] [long] [pooled] [--seeds 5]
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from statistics import fmean, median

OURS = ["pipeline rounds", "pipeline barrier-free", "credit rounds", "credit barrier-free"]
BARRIER_FREE = [name for name in OURS if "barrier-free" in name]
PEERS = [
    *("agentdescent rounds", "agentdescent rounds, 8 workers", "agentdescent asynchronous"),
    *("gepa threads", "gepa threads, batch 8"),
]
LATENCY, GOAL = 0.05, 0.70
BUDGETS = [round(8000 / 1.2**step) for step in range(15, -1, -1)]


def trial(name, budget, **settings):
    python = sys.executable if name in OURS else os.environ["PEERS_PYTHON"]
    given = json.dumps({"name": name, "budget": budget, **settings})
    command = [python, "-c", "from benchmarks.speed_trials import main; main()", given]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def over(seeds, measure, at_once=5):
    """The runs mostly sleep, so they can share the machine."""
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(lambda seed: measure(seed=seed), range(seeds)))


def mean(runs, figure):
    return fmean(run[figure] for run in runs)


def slots(seeds=5):
    print("| 16 slots, 2,000 calls | Busy | Seconds | True score |")
    for name in OURS + PEERS:
        # A busy run would lose slot time to the others' start-up.
        at_once = os.cpu_count() if "barrier-free" in name else 5
        runs = over(seeds, partial(trial, name, 2000, latency=LATENCY), at_once)
        busy, seconds, score = (mean(runs, figure) for figure in ("busy", "seconds", "score"))
        print(f"| {name} | {busy:.1%} | {seconds:.1f} | {score:.3f} |", flush=True)


def first_to_goal(name, seed):
    """The run at the least budget that reaches the goal, or else at the largest."""
    budgets = BUDGETS
    if name not in OURS:  # a peer's runs are long, so dry runs with no latency find where to start
        dry = (b for b in BUDGETS if trial(name, b, seed=seed)["score"] >= GOAL)
        budgets = BUDGETS[BUDGETS.index(next(dry, BUDGETS[-1])) :]
    for budget in budgets:
        if (run := trial(name, budget, seed=seed, latency=LATENCY))["score"] >= GOAL:
            break
    return run


def race(seeds=5):
    print(f"| To a true score of {GOAL} | Got there | Calls | Seconds |")
    for name in ["credit barrier-free", *PEERS]:
        runs = over(seeds, partial(first_to_goal, name))
        arrived = sum(run["score"] >= GOAL for run in runs)
        calls, seconds = mean(runs, "calls"), mean(runs, "seconds")
        print(f"| {name} | {arrived} of {seeds} | {calls:.0f} | {seconds:.1f} |", flush=True)


def wide(seeds=5):
    print("| 256 slots, 40,000 calls | Calls | Busy | Seconds | True score |")
    world = {"train": 1500, "held_out": 1000, "rules": 240, "slots": 256, "async_latency": 1.0}
    for name in BARRIER_FREE:
        runs = over(seeds, partial(trial, name, 40_000, **world))
        busy = sorted(run["busy"] for run in runs)
        print(
            f"| {name} | {mean(runs, 'calls'):,.0f} "
            f"| {fmean(busy):.1%} ({busy[0]:.1%} to {busy[-1]:.1%}) "
            f"| {mean(runs, 'seconds'):.0f} | {mean(runs, 'score'):.3f} |",
            flush=True,
        )


def cpu(seeds=5, names=OURS, **world):
    print("| No latency | Budget | Calls | CPU for each call, µs | Against gepa | Peak MB |")
    rows = [("gepa default", 10_000), *((n, b) for n in names for b in (10_000, 100_000))]
    measure = partial(trial, slots=8, warm=True, **world)
    # Each seed runs every row, so that a slow spell of the machine falls on them all.
    by_seed = [[measure(*row, seed=s) for row in rows] for s in range(seeds)]
    gepa = None
    for (name, budget), *runs in zip(rows, *by_seed, strict=True):
        each, peak = median(run["cpu"] for run in runs), max(run["megabytes"] for run in runs)
        gepa = gepa or each
        print(
            f"| {name} | {budget:,} | {mean(runs, 'calls'):,.0f} | {each * 1e6:.0f} "
            f"| {each / gepa:.2f} | {peak:.0f} |",
            flush=True,
        )


def long(seeds=1):
    """The same where `credit` does not converge. A run takes minutes, so one seed is usual."""
    cpu(seeds, BARRIER_FREE, train=1500, rules=240, forgetful=True)


def pooled(seeds=1):
    """The CPU of `credit`'s model, on margins with 2,500 rows and 100 topics."""
    print("| Calls | Edits | CPU for each call, ms | Peak MB | Gain |")
    for seed, budget in product(range(seeds), (10_000, 24_000)):
        script = f"from benchmarks.speed_trials import pooled; pooled({seed}, {budget})"
        subprocess.run([sys.executable, "-c", script], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (slots, race, wide, cpu, long, pooled)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", type=parts.__getitem__)
    parser.add_argument("--seeds", type=int, help="default: 5, or 1 for long and pooled")
    chosen = parser.parse_args()
    for part in chosen.parts or parts.values():
        part() if chosen.seeds is None else part(chosen.seeds)
