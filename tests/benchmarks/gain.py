"""The true score of what each optimizer returns for a budget of calls, beside the peers.

python -m benchmarks.gain [world] [router] [worlds] [harmful] [ports] [--chart FILE.svg]
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, stdev

from benchmarks.peers import PEERS, ROUTER_PEERS
from support.data import DATA

BUDGETS = (1000, 2000, 4000, 8000)
OURS = ("credit", "pipeline", "keep every edit")
PORTS = ("gepa", "dgm", "adas", "evoskill", "skillopt", "promptbreeder")
BEST_PEER = "gepa current_best, batch 16"
OTHER_WORLDS = {
    "10% noise": {"noise": 0.10},
    "96 rules": {"rules": 96},
    "worse advice": {"useful": 0.25, "harmful": 0.4},
    "slight harm": {"damage": 0.02},
    "40 + 30 tasks": {"train": 40, "held_out": 30},
}


def runs(name, budget, workload="world", seeds=10, **shape):
    """One process for each cell, with a peer's in the peers' environment."""
    python = os.environ["PEERS_PYTHON"] if name in PEERS | ROUTER_PEERS else sys.executable
    given = json.dumps([name, budget, workload, seeds, shape])
    command = [python, "-c", "from benchmarks.gain_trials import main; main()", given]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def table(title, columns, names):
    """Print each name's mean and standard error under each column's settings; return the means."""
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    means = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = {n: [pool.submit(runs, n, **given) for given in columns.values()] for n in names}
        for name, row in rows.items():
            cells = [[run["score"] for run in cell.result()] for cell in row]
            means[name] = [fmean(scores) for scores in cells]
            texts = (f"{fmean(s):.3f} ± {stdev(s) / len(s) ** 0.5:.3f}" for s in cells)
            print(f"| {name} | {' | '.join(texts)} |", flush=True)
    return means


def world():
    columns = {f"{budget:,}": {"budget": budget} for budget in BUDGETS}
    return table("Calls", columns, [*OURS, *PEERS])


def router():
    if not (DATA / "banking77").is_dir():
        return print("No Banking77: set AGENTDESCENT_DATA to a folder that holds banking77/.")
    common = {"budget": 5000, "workload": "router", "seeds": 3}
    columns = {"Clean": common, "30% mislabelled": common | {"mislabelled": 0.3}}
    return table("Banking77, 5,000 calls", columns, [*OURS, *ROUTER_PEERS])


def worlds():
    columns = {name: {"budget": 2000, **shape} for name, shape in OTHER_WORLDS.items()}
    return table("2,000 calls", columns, ["seed", *OURS, BEST_PEER])


def harmful():
    columns = {"All advice harmful": {"budget": 2000, "useful": 0, "harmful": 1}}
    return table("2,000 calls", columns, ["seed", *OURS, BEST_PEER])


def ports():
    return table("Port", {"4,000 calls": {"budget": 4000}}, ["seed", *PORTS, "gepa default"])


def draw(means, path):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.hashsalt": "gain", "svg.fonttype": "none"})
    lines = {"credit": means["credit"], "pipeline": means["pipeline"]}
    for peer, version in {"gepa": "0.1.4", "agentdescent": "0.7.0"}.items():
        settings = [scores for name, scores in means.items() if name.startswith(f"{peer} ")]
        lines[f"{peer} {version}, best setting"] = list(map(max, *settings))
    axes = Figure(figsize=(7, 3.6), layout="constrained").subplots()
    for name, scores in lines.items():
        axes.plot(BUDGETS, scores, "o-" if name in OURS else "s--", label=name)
    axes.set_xscale("log")
    axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
    axes.minorticks_off()
    axes.set(xlabel="Model calls", ylabel="True score", ylim=(0.2, 0.95))
    axes.set_title("A simulated workload, mean of ten seeds")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right", ncols=2)
    axes.figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (world, router, worlds, harmful, ports)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", type=parts.__getitem__)
    parser.add_argument("--chart", default="../docs/benchmarks/gain.svg")
    chosen = parser.parse_args()
    for part in chosen.parts or parts.values():
        means = part()
        if part is world:
            draw(means, chosen.chart)
