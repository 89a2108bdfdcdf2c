"""Runs the manual's clinc6 configs on real language models: `nox -s live -- --help`."""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from live.ollama import serving
from support.data import DATA, ROOT

TRIALS = dict.fromkeys(["pipeline", "credit", "credit-pooled"], "clinc6.toml")
TRIALS["gepa"] = "clinc6-gepa.toml"
USUAL = ("pipeline", "credit", "credit-pooled", "gepa")
LEAST_SCORES = {"pipeline": 0.70}


def main():
    parser = argparse.ArgumentParser(prog="python -m live", description=__doc__)
    choices = f"any of {', '.join(TRIALS)} (default: {', '.join(USUAL)})"
    parser.add_argument("aggregators", nargs="*", help=choices)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], metavar="SEED")
    parser.add_argument("--threads", type=int, help="for each model (default: Ollama's choice)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs, and resume them")
    given = parser.parse_args()
    if unknown := set(given.aggregators) - set(TRIALS):
        parser.error(f"no trial of {unknown.pop()!r}; choose from: {', '.join(TRIALS)}")
    if not (DATA / "clinc6").is_dir():
        sys.exit("No clinc6 data: set AGENTDESCENT_DATA to a folder that holds clinc6/.")

    misses = []
    with serving() as ollama, tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for aggregator in given.aggregators or USUAL:
            for seed in given.seeds:
                config = folder / f"{aggregator}-{seed}.toml"
                config.write_text(config_text(aggregator, seed, ollama.url), encoding="utf-8")
                for model in models_of(config):
                    ollama.add(model, given.threads)
                result = run(config)
                print(f"{aggregator}, seed {seed}: {summary(result)}", flush=True)
                if result["test"]["final"] < (least := LEAST_SCORES.get(aggregator, 0)):
                    misses.append(f"{aggregator}, seed {seed}, scored under {least:.2f}.")
    sys.exit("\n".join(misses) or None)


def config_text(trial, seed, url):
    """The manual's config, pointed at this server and this copy of the data."""
    text = (ROOT / "docs/examples" / TRIALS[trial]).read_text(encoding="utf-8")
    aggregator, _, pooled = trial.partition("-")
    changes = {
        "../../../shared/data": DATA.resolve().as_posix(),
        "http://127.0.0.1:11434/v1": url,
        'aggregator = "pipeline"': f'aggregator = "{aggregator}"',
        "[data]": f"[data]\nseed = {seed}",
        "[run]": f"[run]\nseed = {seed}",
        **({"held_out = 30\n": ""} if pooled else {}),
    }
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


def models_of(config):
    tables = tomllib.loads(config.read_text(encoding="utf-8"))
    return [tables[role]["name"] for role in ("model", "reflector") if role in tables]


def run(config):
    command = [sys.executable, "-m", "agentdescent_cli", "run", config, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def summary(result):
    test, (low, high) = result["test"], result["test"]["interval"]
    own = f"{result['scored_on']} searched rows" if result["pooled"] else "held-out"
    return (
        f"test {test['seed']:.3f} -> {test['final']:.3f} (gain {low:+.3f} to {high:+.3f}), "
        f"{own} {result['seed_reward']:.3f} -> {result['final_reward']:.3f}, "
        f"{result['calls']} calls\n  decisions {result['outcomes']}"
        f"\n  refusals {result['refusals']}"
    )


if __name__ == "__main__":
    main()
