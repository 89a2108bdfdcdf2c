"""One cell of a table of `benchmarks.gain`: an optimizer on each seed of a workload."""

import json
import sys
import warnings

from benchmarks.peers import PEERS, ROUTER_PEERS
from benchmarks.world import World

_MOST_PASSES = 100


def keep_every_edit(workload, budget):
    """The baseline with no gate: ask for advice on each failure, and append it."""
    lines = {}
    for turn in range(_MOST_PASSES * workload.train):
        if workload.calls + 2 > budget:
            break
        text, task = "\n".join(lines), turn % workload.train
        if workload.solve(text, task) < 1:
            lines.update(dict.fromkeys(workload.advise(text, [task])))
    return "\n".join(lines)


def ours(name, workload, budget):
    from benchmarks.ours import run_ours

    text = run_ours(workload, budget, name).rendered
    if workload.calls > budget:
        raise AssertionError(f"{name} made {workload.calls} calls on a budget of {budget}")
    return text


def workloads(kind, seeds, shape):
    if kind == "world":
        return [World(seed, **shape) for seed in range(seeds)]
    from benchmarks.router import Router, banking77, embed_once

    train, test = banking77("train"), banking77("test")
    embed_once([text for text, _ in train + test])
    return [Router(train, test, seed, **shape) for seed in range(seeds)]


def main():
    warnings.simplefilter("ignore")
    name, budget, kind, seeds, shape = json.loads(sys.argv[1])
    others = PEERS | ROUTER_PEERS | {"keep every edit": keep_every_edit, "seed": lambda *_: ""}
    runs = []
    for workload in workloads(kind, seeds, shape):
        text = others[name](workload, budget) if name in others else ours(name, workload, budget)
        runs.append({"score": workload.true_score(text), "calls": workload.calls})
    print(json.dumps(runs))
