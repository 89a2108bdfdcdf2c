"""`credit` with a split, where it traces each changed score to an edit."""

import random
import re
import time
from statistics import fmean
from types import SimpleNamespace

import pytest

from agentdescent import AcceptDecision, AppendRules, Policies, SingleSlot, Task, evolve, open_run
from benchmarks.ours import arguments, run_ours
from benchmarks.world import World
from support import quiz


def credit(acceptance=None, **changes):
    usual = {"tasks": quiz.questions(60), "max_calls": 1500}
    policies = Policies(aggregator="credit", acceptance=acceptance)
    return evolve(**quiz.options(**usual | changes), policies=policies)


def test_it_keeps_the_sound_drops_the_harmful_and_says_why(tmp_path):
    def solve(rendered, task):
        if "Trick." in rendered and task.prompt[-1] in "05":
            return "right" if task.prompt[-1] == "5" else "wrong"
        return "right" if task.prompt[-1] in "012" else quiz.solve(rendered, task)

    def propose(rendered, task, output, reward):
        return "Trick." if task.prompt[-1] == "5" else quiz.propose(rendered, task, output, reward)

    tasks = [task for task in quiz.questions(60) if task.prompt[-1] != "5" or task.id == "train-5"]
    held_out = [task for task in quiz.questions(12, "held-out") if task.prompt[-1] != "5"]
    result = credit(tasks=tasks, held_out=held_out, run=solve, propose=propose, run_dir=tmp_path)
    evidence = {entry.value: entry for entry in result.explanation}
    assert result.final_reward == 1 and "Trick." not in result.rendered
    assert evidence["Trick."].reason.startswith("harmful") and evidence["Trick."].broke
    assert evidence["Mind topic-4."].kept and len(evidence["Mind topic-4."].fixed) > 1
    assert open_run(tmp_path).result.explanation == result.explanation


@pytest.mark.parametrize("asynchronous", [False, True])
def test_nothing_commits_without_a_strangers_gate_on_the_full_held_out_set(asynchronous):
    sizes = []

    def refuse(ctx):
        sizes.append(len(ctx.cand_scores))
        return AcceptDecision(False, "mine")

    result = credit(SimpleNamespace(accept=refuse), asynchronous=asynchronous)
    assert result.state == {} and set(sizes) == {12}
    assert all(not entry.kept for entry in result.explanation)


def test_graded_scores_build_up_edit_by_edit_in_one_key():
    def propose(rendered, task, output, reward):
        return f"{rendered} {next((word for word in 'abcd' if word not in rendered), '')}"

    result = credit(
        run=lambda rendered, task: sum(word in rendered for word in "abcd") / 4,
        reward=lambda task, output: output,
        propose=propose,
        strategy=SingleSlot("-"),
    )
    assert result.rendered == "- a b c d"


def test_a_solver_that_answers_differently_each_time():
    rng = random.Random(0)

    def solve(rendered, task):
        return rng.choice(["right", "wrong"]) if rng.random() < 0.2 else quiz.solve(rendered, task)

    assert credit(run=solve, max_concurrency=1).rendered.count("Mind") == quiz.TOPICS


def test_it_beats_the_pipeline_on_worlds_that_the_benchmark_does_not_use():
    def score(aggregator):
        worlds = [World(seed, rules=12, train=100, held_out=60) for seed in (500, 501, 502)]
        return fmean(w.true_score(run_ours(w, 1000, aggregator).rendered) for w in worlds)

    assert score("credit") > score("pipeline") + 0.1


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_larger_budget_goes_on_to_a_further_gate(asynchronous, tmp_path):
    world, options = World(500), {"asynchronous": asynchronous, "run_dir": tmp_path}
    run_ours(world, 450, "credit", **options)
    second = run_ours(world, 1500, "credit", **options)
    assert world.calls == second.calls <= 1500
    gates = [d.calls for d in second.decisions if not d.category.startswith("edit-")]
    assert max(gates) > 1400 and not second.warnings


def keyed(solve, propose, count=60, **changes):
    """A run whose tasks are the numbers below `count`, in training and held out alike."""
    tasks = {s: [Task(f"{s}{n}", f"{s} {n}") for n in range(count)] for s in ("t", "h")}
    return credit(
        tasks=tasks["t"],
        held_out=tasks["h"],
        reward=lambda task, output: output,
        run=lambda text, task: solve(set(re.findall(r"<(\w+)>", text)), int(task.id[1:])),
        propose=lambda text, task, output, reward: f"<{propose(int(task.id[1:]), text)}>",
        **changes,
    )


@pytest.mark.parametrize("asynchronous", [False, True])
def test_harm_is_found_though_none_of_its_victims_has_ever_passed(asynchronous):
    """The victims need a lesson too, so neither an audit nor a run under the seed shows them."""

    def solve(lines, n):
        if n % 6 == 0:
            return "trick" in lines if n == 0 else "even" in lines and "trick" not in lines
        return ("odd" if n % 2 else "even") in lines

    def propose(n, text):
        if n % 6:
            return ("odd" if n % 2 else "even") if "<trick>" in text else "nothing"
        return "trick"

    result = keyed(solve, propose, asynchronous=asynchronous)
    assert result.final_reward == 59 / 60
    (trick,) = [entry for entry in result.explanation if entry.value == "<trick>"]
    assert trick.reason.startswith("harmful") and trick.broke


def test_edits_that_say_the_same_are_thinned_but_never_all_dropped():
    result = keyed(lambda lines, n: any(w.startswith(f"k{n % 3}") for w in lines), twin)
    twins = [entry for entry in result.explanation if entry.reason.startswith("redundant")]
    assert result.final_reward == 1 and len(twins) > len(result.state)


def twin(n, text):
    return f"k{n % 3}x{n}"


@pytest.mark.parametrize("seed", range(3))
def test_an_edit_that_says_several_things_is_not_dropped_for_repeating_some(seed):
    tasks = {s: [Task(f"{s}{n}", f"{s} {n} on <k{n % 20}>") for n in range(60)] for s in "th"}
    result = credit(
        tasks=tasks["t"],
        held_out=tasks["h"],
        reward=lambda task, output: output,
        run=lambda text, task: task.prompt.split()[-1] in text,
        propose=None,
        reflector=lambda prompt: " ".join(["Mind", *re.findall(r"t \d+ on (<k\d+>)", prompt)]),
        strategy=AppendRules(),
        max_calls=400,
        seed=seed,
    )
    assert result.final_reward == 1


def test_examples_that_each_break_a_task_are_kept_for_what_they_fix_together():
    """Each point takes the label of the nearest example, so any example misleads somewhere."""

    def scores(seed):
        rng = random.Random(seed)
        centres = [complex(rng.random(), rng.random()) for _ in range(10)]
        points = [
            centres[n % 10] + complex(rng.gauss(0, 0.07), rng.gauss(0, 0.07)) for n in range(90)
        ]

        def solve(lines, n):
            known = sorted(map(int, lines)) or [0]
            return min(known, key=lambda k: abs(points[k] - points[n])) % 10 == n % 10

        return keyed(solve, lambda n, text: n, count=90, seed=seed).explanation

    pardoned = [e for seed in range(3) for e in scores(seed) if e.reason.startswith("pardoned")]
    assert pardoned and all(entry.kept for entry in pardoned)


def test_trials_are_waived_where_they_never_fail_and_the_explanation_says_so():
    result = keyed(
        lambda lines, n: n % 2 or str(n) in lines, lambda n, text: n, 400, max_calls=1600
    )
    untried = [entry for entry in result.explanation if "not tried" in entry.reason]
    assert untried and not any(entry.fixed for entry in untried)
    assert result.final_reward > 0.9


@pytest.mark.slow
def test_with_hundreds_of_slots_it_still_gains():
    world = World(500, train=400, held_out=100)
    result = run_ours(world, 8000, "credit", asynchronous=True, max_concurrency=200)
    # The gain depends on timing, and lies between about 0.3 and 0.6.
    assert world.true_score(result.rendered) > world.true_score("") + 0.1


def test_the_budget_keeps_room_for_all_that_the_last_gate_runs():
    seen = []

    def accept(ctx):
        seen.append(ctx)
        return AcceptDecision(True, "mine")

    def calls(extra):
        world, gate = World(500), SimpleNamespace(accept=accept, extra_rollouts=extra)
        evolve(
            **arguments(world),
            max_calls=600,
            policies=Policies(aggregator="credit", acceptance=gate),
        )
        return world.calls

    assert calls(0) > 590 and calls(80) <= 520 and len(seen) == 2


@pytest.mark.parametrize("seed", range(3))
def test_edits_that_come_after_the_last_gate_do_not_spend_the_reserve_for_a_refusal(seed):
    gates = []

    def accept(ctx):
        gates.append(ctx.candidate.render())
        return AcceptDecision(True, "mine")

    result = evolve(
        **arguments(World(seed, held_out=30, latency=0.002)),
        max_calls=700,
        asynchronous=True,
        max_concurrency=16,
        policies=Policies(aggregator="credit", acceptance=SimpleNamespace(accept=accept)),
    )
    assert result.rendered == gates[-1] and len(gates) == 1


def test_a_slow_proposers_edit_gets_its_trial_and_its_gate_on_a_small_budget():
    def propose(*failure):
        time.sleep(0.3)  # long enough for the other workers to spend all that they may
        return " ".join(f"topic-{n}" for n in range(quiz.TOPICS))

    result = credit(propose=propose, asynchronous=True, max_calls=70)
    assert result.final_reward == 1
