"""CLINC's six intents as six skills, among which MiniLM chooses by description.

python -m benchmarks.triggering [--seeds 3] [--cases 120] [--only START]

Each skill's description is improved in a run of its own, against the other five as they began.
The reflector is `keywords`, a script: no language model writes an edit.
"""

import argparse
import csv
import random
import re
import tempfile
from pathlib import Path
from statistics import fmean

from agentdescent import Policies, Task, evolve
from agentdescent_files import Description, parse_skill
from agentdescent_router import Router
from agentdescent_triggering import TriggerScorer, TriggerSolver
from support.data import DATA

CLEAR = {
    "balance": "Looks up the balance of a bank account.",
    "recipe": "Finds a recipe for a dish.",
    "timer": "Sets a timer.",
    "traffic": "Reports the traffic on a route.",
    "translate": "Translates text into another language.",
    "weather": "Gives the weather forecast.",
}
VAGUE = {
    "balance": "Helps with money.",
    "recipe": "Helps in the kitchen.",
    "timer": "Keeps track of time.",
    "traffic": "Helps with getting around.",
    "translate": "Helps with words.",
    "weather": "Tells what it is like outside.",
}
STARTS = {"vague": VAGUE, "clear": CLEAR}
CALLS_A_CASE = 10


def keywords(prompt):
    """For each missed request, a sentence of its longer words. It cannot mend a false trigger."""
    last = max(map(int, re.findall(r"^\[(\d+)\] ", prompt, re.MULTILINE)))
    edits = []
    for task in re.findall(r"<task \d+>(.*?)</task \d+>", prompt, re.DOTALL):
        words = re.findall(r"[a-z]{3,}", re.search("Input: (.*)", task)[1])
        if words and "Expected: True" in task:
            edits.append(f'<insert after="{last}">Also for: {" ".join(words)}.</insert>')
    return "".join(edits) or "<no-edit>only false triggers were shown</no-edit>"


def rows_of(split):
    with (DATA / "clinc6" / f"{split}.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["intent"]) for row in csv.DictReader(file)]


def cases(rows, name, prefix):
    return [Task(f"{prefix}{n}", text, expected=to == name) for n, (text, to) in enumerate(rows)]


def improve(skills, name, router, count, seed):
    rng, train = random.Random(f"{name} {seed}"), rows_of("train")
    sides = [[row for row in train if (row[1] == name) == wanted] for wanted in (True, False)]
    rows = rng.sample([row for side in sides for row in rng.sample(side, count // 2)], count)
    test = cases(rows_of("test"), name, "test")
    return evolve(
        cases(rows, name, "case"),
        TriggerScorer(),
        run=TriggerSolver(router, rivals=[skills]),
        reflector=keywords,
        strategy=Description(skills / name),
        policies=Policies(aggregator="credit"),
        constraints={"false_trigger": {"max": "seed"}},
        test=test,
        max_calls=CALLS_A_CASE * count + 2 * len(test),
        seed=seed,
    )


def errors_together(router, descriptions):
    """How many test rows go to a wrong skill when all six have these descriptions."""
    wrong = 0
    for text, intent in rows_of("test"):
        scores = router.similarities(text, [*descriptions.values()])
        wrong += max(zip(scores, descriptions, strict=True))[1] != intent
    return wrong


def row_of(label, runs, together):
    """`runs` has, for each seed, a result for each skill."""

    def counts(metric, side):
        scores = [[getattr(r.metrics[metric], side) for r in each.values()] for each in runs]
        return fmean(sum(score.mean * score.n for score in each) for each in scores)

    results = [result for each in runs for result in each.values()]
    rose = sum(result.metrics["false_trigger"].change.mean > 0 for result in results)
    changes = [
        f"{counts(metric, 'seed'):.1f} to {counts(metric, 'final'):.1f}"
        for metric in ("missed", "false_trigger")
    ]
    return f"| {label} | {' | '.join(changes)} | {rose} of {len(results)} | {together} |"


def measure(label, router, count, seeds):
    descriptions = STARTS[label]
    with tempfile.TemporaryDirectory() as folder:
        skills = Path(folder)
        for name, text in descriptions.items():
            (skills / name).mkdir()
            front_matter = f"---\nname: {name}\ndescription: {text}\n---\n"
            (skills / name / "SKILL.md").write_text(front_matter, encoding="utf-8")
        runs = [
            {name: improve(skills, name, router, count, seed) for name in descriptions}
            for seed in seeds
        ]
    texts = [
        {name: parse_skill(result.state["SKILL.md"]).description for name, result in each.items()}
        for each in runs
    ]
    after = fmean(errors_together(router, each) for each in texts)
    print(
        row_of(label, runs, f"{errors_together(router, descriptions)} to {after:.1f}"), flush=True
    )
    return texts[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=120)
    parser.add_argument("--only", choices=STARTS)
    options, router = parser.parse_args(), Router()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Start | Missed | False triggers | Runs in which those rose | Wrong, all six in |")
    print("|---|---|---|---|---|")
    labels = [options.only] if options.only else STARTS
    found = {label: measure(label, router, options.cases, seeds) for label in labels}
    for label, descriptions in found.items():
        print(f"\nThe first seed's results from {label}:", *descriptions.values(), sep="\n")


if __name__ == "__main__":
    main()
