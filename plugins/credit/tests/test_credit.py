import random
from statistics import fmean
from types import SimpleNamespace

import pytest

from agentdescent import AcceptDecision, Policies, SingleSlot, evolve, open_run
from benchmarks.ours import run_ours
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
    result = credit(tasks=tasks, run=solve, propose=propose, run_dir=tmp_path)
    evidence = {entry.value: entry for entry in result.explanation}
    assert result.final_reward == 5 / 6 and "Trick." not in result.rendered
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
