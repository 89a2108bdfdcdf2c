"""`credit` on pooled rows that have a text."""

import re
import shutil
import sqlite3
from contextlib import closing
from statistics import fmean

import pytest

from agentdescent import Policies, SingleSlot, Task, Unmeasured, evolve, open_run
from benchmarks.margins import Margins
from benchmarks.ours import small_arguments
from support import quiz

CREDIT = Policies(aggregator="credit")


def pooled(count=36, **changes):
    usual = {"tasks": quiz.questions(count), "held_out": None, "max_calls": 400}
    return evolve(**quiz.options(**usual | changes), policies=CREDIT)


def by_value(result):
    return {edit.value: edit for edit in result.explanation}


@pytest.mark.parametrize("asynchronous", [False, True])
def test_it_learns_from_every_row_and_reports_scores_that_it_measured(asynchronous):
    solve = quiz.Counted(quiz.solve)
    result = pooled(run=solve, asynchronous=asynchronous)
    assert result.pooled and (result.seed_reward, result.final_reward) == (0, 1)
    assert len({task.id for _, task in solve.calls}) == 36
    assert result.scored_on <= len({t.id for text, t in solve.calls if text == result.rendered})


def test_each_line_has_an_effect_whose_interval_is_near_the_truth():
    for edit in pooled(60, max_calls=600).explanation:
        assert edit.kept and edit.interval[0] < 1 / quiz.TOPICS < 1.25 * edit.interval[1]
        assert edit.effect == pytest.approx(1 / quiz.TOPICS, abs=0.07)
        assert re.match("(proven|likely): ", edit.reason) and len(edit.fixed) > 2


def test_edits_that_only_memorize_their_own_tasks_are_neither_proven_nor_credited():
    result = pooled(
        run=lambda text, task: "right" if f"<{task.id}>" in text else quiz.solve("topic-0", task),
        propose=lambda text, task, output, reward: f"Know <{task.id}>.",
    )
    assert len(result.explanation) > 20
    assert not any(edit.fixed or edit.reason.startswith("proven") for edit in result.explanation)


def test_edits_that_change_no_score_are_not_kept():
    result = pooled(18, propose=lambda text, task, output, reward: f"Think of {task.id}.")
    assert result.state == {} and result.explanation


def test_an_edit_that_breaks_other_tasks_is_dropped_as_harmful():
    def solve(text, task):
        if "Trick." in text:
            return "right" if task.id == "train-5" else "wrong"
        return "wrong" if task.id == "train-5" else quiz.solve(f"{text} topic-0 topic-1", task)

    def propose(text, task, output, reward):
        return "Trick." if task.id == "train-5" else quiz.propose(text, task, output, reward)

    result = pooled(run=solve, propose=propose)
    trick = by_value(result)["Trick."]
    assert not trick.kept and trick.reason.startswith("harmful") and trick.broke
    assert trick.interval[1] < 0 and result.rendered.count("Mind") == 4


def test_graded_scores_build_up_edit_by_edit_in_one_key():
    result = pooled(
        24,
        run=lambda text, task: sum(word in text for word in "abcd") / 4,
        reward=lambda task, output: output,
        propose=lambda text, *_: f"{text} {next((w for w in 'abcd' if w not in text), '')}",
        strategy=SingleSlot("-"),
        max_calls=600,
    )
    assert result.final_reward == 1


def test_the_scale_of_the_scores_changes_the_effects_and_not_the_result():
    plain = pooled(24)
    scaled = pooled(24, reward=lambda task, output: 0.3 + 0.5 * quiz.reward(task, output))
    assert scaled.state == plain.state
    effects = [fmean(edit.effect for edit in each.explanation) for each in (plain, scaled)]
    assert effects[1] == pytest.approx(effects[0] / 2, rel=0.2)


@pytest.mark.slow
def test_it_beats_the_pipeline_on_noisy_rows_that_the_benchmark_does_not_use():
    def gain(aggregator, seed):
        world, policies = Margins(seed, 60), Policies(aggregator=aggregator)
        result = evolve(**small_arguments(world), max_calls=300, policies=policies)
        return world.true_score(result.rendered) - world.true_score("")

    assert fmean(gain("credit", s) - gain("pipeline", s) for s in range(500, 505)) > 0.02


def test_edits_that_show_only_in_their_sum_are_kept_together():
    """Each line helps a little with every task, and none is enough to change a score alone."""
    tasks = [Task(str(n), f"question {n} on topic-{n % 6}") for n in range(60)]
    result = evolve(
        tasks,
        lambda task, output: output,
        run=lambda text, task: float(text.count("Note") > int(task.id) - 10),
        propose_batch=lambda text, failed: [f"Note {each.task.id}." for each in failed],
        proposal_batch=16,
        policies=CREDIT,
        max_calls=400,
    )
    assert len(result.state) >= 40 and result.final_reward > 0.8
    together = [edit for edit in result.explanation if "kept with the rest" in edit.reason]
    assert together and all(edit.effect is edit.interval is None for edit in together)


def test_a_target_ends_the_run_in_mid_search():
    result = pooled(120, max_calls=5000, target_reward=0.6)
    assert result.stop_reason == "target_reward" and result.final_reward >= 0.6


def killed(folder, at):
    """A noisy run, whole in one directory, and in another as a kill would have left it."""
    world = Margins(500, 40, sampling=0)
    given = small_arguments(world) | {"rounds": 230, "policies": CREDIT, "max_concurrency": 1}
    replies, advise, solve, calls = {}, given["propose_batch"], given["run"], []

    def same_advice(text, failed):
        key = str(text), tuple(rollout.task.id for rollout in failed)
        return replies.get(key) or replies.setdefault(key, advise(text, failed))

    def solve_and_copy(text, task):
        calls.append((str(text), task.id))
        if len(calls) == at:
            (folder / "killed").mkdir()
            with closing(sqlite3.connect(folder / "whole/ledger.sqlite")) as ledger:
                ledger.execute("VACUUM INTO ?", [str(folder / "killed/ledger.sqlite")])
        return solve(text, task)

    given |= {"run": solve_and_copy, "propose_batch": same_advice}
    return evolve(**given, run_dir=folder / "whole"), given, calls


def test_a_killed_run_has_a_best_result_and_resumes_to_the_identical_one(tmp_path):
    whole, given, _ = killed(tmp_path, 160)
    shutil.copytree(tmp_path / "killed", tmp_path / "look")
    so_far = open_run(tmp_path / "look").result
    assert so_far.state or so_far.alternatives["uncommitted"].state
    resumed = evolve(**given, run_dir=tmp_path / "killed")
    assert whole.state and resumed.rendered == whole.rendered


def test_a_run_that_cannot_be_replayed_goes_on_from_its_evidence(tmp_path, monkeypatch):
    _, given, calls = killed(tmp_path, 200)
    paid, edits = set(calls[:190]), {name for text, _ in calls[:190] for name in text.split()}
    calls.clear()
    monkeypatch.setattr("agentdescent_credit._model.priors.STRENGTHS", (0.2, 0.2, 0.2, 0.2, 0.2))
    resumed = evolve(**given, run_dir=tmp_path / "killed")
    assert calls and len(paid & set(calls)) < len(calls) / 10
    known = {word for edit in resumed.explanation for word in edit.value.split()}
    assert resumed.state and {name for name in edits if name.startswith("m")} <= known


def test_tasks_with_no_text_to_compare_are_still_pooled_and_learnt():
    result = pooled(
        tasks=[Task(str(n), str(n)) for n in range(60)],
        reward=lambda task, output: output,
        run=lambda text, task: float(f"<{int(task.id) % 4}>" in text),
        propose=lambda text, task, output, reward: f"<{int(task.id) % 4}>",
    )
    assert result.pooled and result.final_reward == 1 and len(result.state) == 4


def test_a_smaller_set_is_returned_if_the_service_rejects_the_best():
    def solve(text, task):
        if text.count("Mind") > 3:
            raise Unmeasured("the request is too long")
        return quiz.solve(text, task)

    result = pooled(24, run=solve)
    assert 0 < len(result.state) <= 3 and result.final_reward > 0
    assert {edit.value for edit in result.explanation if edit.kept} == set(result.state.values())
    assert result.alternatives["uncommitted"].rendered.count("Mind") > 3


def test_a_result_that_scores_below_the_seed_is_not_committed():
    """Once the search is over, the solver fails under any edit."""
    rounds = []

    def solve(text, task):
        is_over = len(rounds) == 7 and "Mind" in text
        return "wrong" if is_over else quiz.solve(f"{text} topic-0 topic-1 topic-2", task)

    result = pooled(24, run=solve, rounds=7, on_round=rounds.append)
    assert result.state == {} and result.final_reward == result.seed_reward
    assert result.alternatives["uncommitted"].reason == "it scored below the seed"
    assert not any(edit.kept for edit in result.explanation)
