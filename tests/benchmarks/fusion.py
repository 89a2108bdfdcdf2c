"""Calls that reflective fusion and the tournament need to reach the same true score.

The artifact is one text, which each worker rewrites whole with one lesson added, so the proposals
of a round all contradict. The merging model is scripted: it returns the union of the lines.
"""

import argparse
from statistics import fmean

from agentdescent import KeepContradictions, Policies, reflective_merge
from benchmarks.ours import run_ours
from benchmarks.world import LESSON, World, unit

STEP = 50
WORLDS = {
    "default": {},
    "good advice": {"useful": 1.0, "harmful": 0.0},
    "bad advice": {"useful": 0.3, "harmful": 0.4},
}
ARMS = {
    "tournament": lambda: Policies(
        conflict=KeepContradictions(), fusion={"name": "default", "tournament": True}
    ),
    "all succeed": lambda: Policies(**reflective_merge(merge)),
    "30% fail": lambda: Policies(**reflective_merge(merge_unreliably)),
}


def merge(prompt):
    return "\n".join(dict.fromkeys(LESSON.findall(prompt)))


def merge_unreliably(prompt):
    return "" if unit("merge", prompt) < 0.3 else merge(prompt)


def curve(world, policies, budget):
    """The head's true score after every `STEP` calls, the merging model's included."""
    result = run_ours(
        world,
        budget,
        strategy="single-slot",
        propose_batch=None,
        propose=lambda text, task, *_: f"{text}\n{world.advise(text, [int(task.id)])[0]}",
        policies=policies,
    )
    texts = {entry.version: entry.ops.get("value", "") for entry in result.ledger_log}
    commits = [(0, 1), *((d.calls, d.version) for d in result.decisions if d.version)]
    scores = [(calls, world.true_score(texts[version])) for calls, version in commits]
    return [
        [s for calls, s in scores if calls <= spent][-1] for spent in range(0, budget + 1, STEP)
    ]


def mean_curve(arm, settings, seeds, budget):
    curves = [curve(World(seed, **settings), ARMS[arm](), budget) for seed in range(seeds)]
    return [fmean(scores) for scores in zip(*curves, strict=True)]


def calls_to_reach(score, scores):
    return next((STEP * i for i, reached in enumerate(scores) if reached >= score), None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--calls", type=int, default=3000)
    options = parser.parse_args()
    print("Each pair is tournament / reflective.\n")
    print("| World | Merges | Final scores | Calls to the lower score | Change |")
    print("|---|---|---|---|---|")
    for name, settings in WORLDS.items():
        curves = {arm: mean_curve(arm, settings, options.seeds, options.calls) for arm in ARMS}
        tournament = curves.pop("tournament")
        for arm, scores in curves.items():
            same = min(tournament[-1], scores[-1])
            theirs, ours = calls_to_reach(same, tournament), calls_to_reach(same, scores)
            change = f"{ours / theirs - 1:+.0%}" if theirs else "no gain"
            finals, calls = f"{tournament[-1]:.3f} / {scores[-1]:.3f}", f"{theirs:,} / {ours:,}"
            print(f"| {name} | {arm} | {finals} | {calls} | {change} |", flush=True)


if __name__ == "__main__":
    main()
