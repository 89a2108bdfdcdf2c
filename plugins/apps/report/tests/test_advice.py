"""The first advice names the cause that each run was built to have."""

import random
import re
import signal

import pytest

from agentdescent import (
    BackendError,
    Interrupted,
    Policies,
    Task,
    TransientError,
    UnusableReply,
    evolve,
)
from agentdescent.stats import paired_interval
from agentdescent_report import advice, caution, next_steps, write_report
from support import desk, manners, quiz

TEST = quiz.questions(12, "test")


def half(text, task):
    """The seed solves two topics."""
    return quiz.solve(f"{text} topic-0 topic-1", task)


def on_the_test(change):
    """A solver whose answers on the test are `change(has_rules, number)`."""

    def solve(text, task):
        if not task.id.startswith("test"):
            return half(text, task)
        return "right" if change("Mind" in text, int(task.id[5:])) else "wrong"

    return solve


def cut_off(text, task):
    raise UnusableReply("cut-off", "it ended at 32 tokens")


def one_row_fails(text, task):
    if task.id == "test-3":
        raise TransientError("503 for this row")
    return half(text, task)


def steps(tmp_path, **changes):
    given = {"run": half, "test": TEST, "rounds": 4} | changes
    result = evolve(**quiz.options(**given), run_dir=tmp_path)
    return result, next_steps(tmp_path)


def reflecting(reply):
    return {"propose": None, "reflector": reply, "proposal_batch": 1}


USELESS = {
    "propose": lambda _, task, *__: f"Idea {task.id}.",
    "policies": Policies(acceptance="strict"),
}
ENDINGS = {
    "better": ({}, "then apply it"),
    "untested": ({"test": None}, "rows that it never saw"),
    "small-test": ({"test": TEST[:3]}, "A test of 3 rows has too few"),
    "worse": ({"run": on_the_test(lambda rules, n: not rules)}, "Keep the seed"),
    "no-gain": ({"run": on_the_test(lambda rules, n: n > 3 + rules)}, "the test score fell"),
    "easy-test": ({"run": on_the_test(lambda rules, n: True)}, "harder rows"),
    "solved": ({"run": lambda *_: "right"}, "Add rows that it gets wrong"),
    "scorer": ({"run": lambda *_: "It is right."}, 'as "It is right." does "right"'),
    "all-zero": ({"reward": lambda *_: 0, "run": lambda *_: "42"}, 'One answer was "42"'),
    "no-answer": ({"run": cut_off}, "limit on output tokens"),
    "labels": (reflecting(lambda _: "<wrong-label>a typo</wrong-label>"), "doubts the label"),
    "repeats": (reflecting(lambda _: "Try harder."), "held 1 different text."),
    "refusals": (reflecting(lambda _: cut_off(None, None)), "reflector-cut-off"),
    "budget": (USELESS | {"max_calls": 53, "rounds": None}, "max_calls = 53 ran out"),
    "few-rows": (USELESS | {"tasks": quiz.questions(6), "rounds": 2}, "only 18 rows"),
    "no-edits": ({"propose": lambda *_: None, "rounds": 30}, "no edit to keep or to refuse"),
}


@pytest.mark.parametrize("cause", ENDINGS)
def test_a_finished_run_is_advised_by_its_cause(cause, tmp_path):
    changes, words = ENDINGS[cause]
    result, (first, *_) = steps(tmp_path, **changes)
    assert (first.cause, words in first.text) == (cause, True), first.text
    assert (advice(result) is None) == (result.rendered != result.seed_rendered)
    assert bool(caution(result)) == (cause in ("worse", "no-gain"))


def test_the_third_result_on_one_test_is_to_be_confirmed(tmp_path):
    earlier, causes = None, []
    for seed in ("One.", "Two.", "Three."):
        steps(tmp_path / seed, initial_state={"rule": seed}, reuse=earlier, rounds=2)
        earlier = tmp_path / seed
        causes.append([step.cause for step in next_steps(earlier)][:2])
    assert ["looks" in each for each in causes] == [False, False, True]
    assert causes[2] == ["better", "looks"]


def test_a_label_inside_another_is_no_fault_of_the_scorer(tmp_path):
    labels = ["spam", "not spam"]
    test = [Task(f"t{n}", f"mail {n} topic-0", expected=labels[n % 2]) for n in range(12)]
    _, found = steps(tmp_path, run=lambda *_: "not spam", test=test, rounds=1)
    assert "scorer" not in [step.cause for step in found]


def test_credit_that_keeps_nothing_says_why(tmp_path):
    given = desk.options(propose=lambda text, task, *_: f"Think about {task.id}.")
    result = evolve(**given, run_dir=tmp_path)
    assert result.rendered == result.seed_rendered
    assert "did not help on other rows" in next_steps(tmp_path)[0].text


def test_rows_that_failed_in_a_finished_run_are_named_as_an_outage(tmp_path):
    _, found = steps(tmp_path, run=one_row_fails, retries=0)
    (outage,) = (step.text for step in found if step.cause == "outage")
    assert "1 test row went unmeasured" in outage and "503 for this row" in outage


def test_a_broken_constraint_comes_before_the_gain(tmp_path):
    def run(text, task):
        answer = manners.solve(text, task)
        return "right" if answer.startswith("right") and "test" in task.id else answer

    result = evolve(
        **manners.options(
            run=run, propose=lambda *_: "Mind topic-1. Mind topic-2. Mind topic-3.", rounds=2
        ),
        run_dir=tmp_path,
    )
    causes = [step.cause for step in next_steps(tmp_path)]
    assert causes[0] == "constraint" and "better" not in causes and "polite" in caution(result)


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize(
    ("error", "cause"),
    [(BackendError("said so"), "error"), (TransientError("said so"), "outage")],
)
def test_a_stopped_run_has_one_step_whichever_stage_it_stopped_in(split, error, cause, tmp_path):
    def solve(text, task):
        if task.id.startswith(split):
            raise error
        return half(text, task)

    with pytest.raises(BackendError):
        steps(tmp_path, run=solve, retries=0)
    (step,) = next_steps(tmp_path)
    assert step.cause == cause and "said so" in step.text


def test_an_interrupted_run_and_one_in_progress(tmp_path):
    seen = []

    def on_round(row):
        seen.extend(next_steps(tmp_path))
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted):
        steps(tmp_path, on_round=on_round)
    assert [step.cause for step in (seen[0], *next_steps(tmp_path))] == ["running", "interrupted"]


def test_the_rows_that_it_asks_for_would_mostly_show_the_gain(tmp_path):
    """The test has four rows fixed and one broken in twenty, so new rows are drawn like that."""
    run = on_the_test(lambda rules, n: n > 4 or (n < 4) == rules)
    result, (step, *_) = steps(tmp_path, run=run, test=quiz.questions(20, "test"))
    rows, rng = int(re.search(r"about (\d+) new", step.text)[1]), random.Random(0)
    changes = [case.final_reward - case.seed_reward for case in result.test_cases]
    draws = (rng.choices(changes, k=rows) for _ in range(500))
    assert 0.74 < sum(paired_interval([0] * rows, new)[0] > 0 for new in draws) / 500 < 0.92


def test_missed_and_false_triggers_are_told_apart(tmp_path):
    def reward(task, output):
        mistake = "missed" if int(task.id[-1]) % 2 else "false_trigger"
        return {"score": output == "right", mistake: output != "right"}

    run = on_the_test(lambda rules, n: n % 2 == rules)
    (step,) = (s for s in steps(tmp_path, run=run, reward=reward)[1] if s.cause == "triggers")
    assert "False triggers went from 0% to 100%" in step.text and "Missed" not in step.text
    page = write_report(tmp_path, tmp_path / "report.html").read_text()
    assert ">missed triggers<" in page and ">false triggers<" in page
