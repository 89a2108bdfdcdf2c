"""What a reward may return, the metrics of a result, and `samples`."""

import random
from collections import Counter

import pytest

import agentdescent
from agentdescent import (
    ConfigError,
    ContractError,
    Policies,
    TransientError,
    Usage,
    evaluate,
    evolve,
    open_run,
    paid_request,
    paired_interval,
    plan,
    report_usage,
)
from agentdescent.metrics import compare, summarize
from agentdescent.stats import t_interval
from support import manners

TASKS = manners.questions(10, "row")


def options(**changes):
    return manners.options(**{"constraints": None, "rounds": 4} | changes)


def test_a_reward_may_be_a_mapping():
    def reward(task, output):
        return {"score": 0.25, "feedback": "Say more.", "words": 100 * int(task.id[-1])}

    done = evaluate(TASKS, reward, run=manners.solve)
    assert (done.score, done.rollouts[1].feedback) == (0.25, "Say more.")
    assert done.rollouts[1].metrics == {"words": 100}
    assert (done.metrics["words"].mean, done.metrics["words"].n) == (450, 10)
    assert done.metrics["words"].interval == pytest.approx([233.4, 666.6], abs=1)
    assert list(done.metrics) == ["words", "seconds", "chars"]  # an unknown cost is not 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"reward": 1}, r"no 'score' .* \['reward'\]"),
        ({"score": 2}, r"not a number in \[0, 1\]"),
        ({"score": 1, "tone": "rude"}, "named numbers"),
        ({"score": 1, "solver.cost": 1}, "is the engine's"),
    ],
)
def test_a_malformed_mapping_is_named(given, message):
    with pytest.raises(ContractError, match=message):
        evaluate(TASKS, lambda *_: given, run=manners.solve)


def test_cost_is_the_solvers_without_its_failed_attempts_or_its_scorer():
    attempts = Counter()

    def run(text, task):
        report_usage(input_tokens=10, output_tokens=5, cost=0.001)
        attempts[task.id] += 1
        if task.id == "row-3" and attempts[task.id] < 3:
            raise TransientError("busy", retry_after=0)
        return "right"

    def judge(task, output):
        report_usage(input_tokens=500, output_tokens=5, cost=0.1)
        return 1

    done = evaluate(TASKS, judge, run=run)
    assert done.rollouts[3].usage.cost == pytest.approx(0.103) and not done.rollouts[3].metrics
    assert done.metrics["cost"].mean == pytest.approx(0.001) and done.metrics["tokens"].mean == 15


def test_a_rollout_that_went_on_from_a_failed_attempt_counts_each_reply_once():
    failed = []

    def send():
        report_usage(input_tokens=10, output_tokens=5, cost=0.001)
        return "right"

    def run(text, task):
        paid_request(send, request="first", at_most=Usage())
        if task.id == "row-3" and not failed:
            failed.append(task)
            raise TransientError("busy", retry_after=0)
        return paid_request(send, request="second", at_most=Usage())

    cost = evaluate(TASKS, manners.reward, run=run).metrics["cost"]
    assert (cost.mean, cost.n) == (pytest.approx(0.002), 10)


def test_a_scorers_cost_prevails_and_its_chars_are_kept_apart():
    done = evaluate(TASKS, lambda *_: {"score": 1, "cost": 7, "chars": 3}, run=manners.priced)
    means = {name: each.mean for name, each in done.metrics.items()}
    assert (means["cost"], means["scorer.chars"]) == (7, 3) and means["chars"] != 3


@pytest.mark.parametrize("test", [None, manners.questions(10, "test")], ids=["no test", "test"])
def test_a_result_gives_each_metric_for_the_seed_and_itself(test, tmp_path):
    result = evolve(**options(run=manners.priced, test=test), run_dir=tmp_path)
    polite, cost, chars = (result.metrics[name] for name in ("polite", "cost", "chars"))
    assert (polite.seed.mean, polite.final.mean, polite.change.n) == (1, 0, 10 if test else 16)
    assert polite.change.interval[1] < 0 and polite.seed.interval[0] < 1
    assert cost.change.mean == pytest.approx(0.009)
    assert chars.final.interval == [len(result.rendered)] * 2
    assert open_run(tmp_path).result.metrics == result.metrics


def test_a_metric_is_compared_on_the_tasks_that_have_it_under_both():
    before, after = [{"a": 10}, {"a": 20}, {}], [{"a": 13}, {}, {"a": 99}]
    score = compare(before, after)["a"]
    assert (score.seed.mean, score.change.mean, score.change.interval) == (10, 3, None)
    assert summarize(before)["a"].n == 2


@pytest.mark.parametrize(("size", "quantile"), [(2, 12.706), (7, 2.447), (11, 2.228), (61, 2.0)])
def test_the_interval_of_a_metric_is_students(size, quantile):
    # These values have a mean of 1 and a standard error of 1.
    assert t_interval([size] + [0] * (size - 1))[1] - 1 == pytest.approx(quantile, rel=0.015)


def test_samples_are_each_run_and_count_as_one_task():
    runs, dice = Counter(), manners.Dice(0)

    def run(text, task):
        runs[task.id] += 1
        return manners.solve(text, task) if dice(text, task).random() < 0.7 else "wrong"

    result = evolve(**options(run=run), samples=3)
    assert {runs[case.seed.task.id] for case in result.test_cases} == {6}
    assert (result.test.n, result.test.samples) == (10, 3)
    means = [sum(c.final.reward for c in (case, *case.repeats)) / 3 for case in result.test_cases]
    assert set(means) - {0, 1} and result.test.final == pytest.approx(sum(means) / 10)
    assert result.test.interval == pytest.approx(paired_interval([0] * 10, means))
    assert result.metrics["polite"].change.n == 10


@pytest.mark.parametrize("aggregator", ["pipeline", "credit"])
def test_the_least_budget_covers_every_sample(aggregator):
    given = options(samples=3, rounds=None, policies=Policies(aggregator=aggregator))
    least = plan(**given).least_calls
    assert least >= plan(**given | {"samples": 1}).least_calls + 40
    with pytest.raises(ConfigError, match="with samples=3"):
        evolve(**given, max_calls=least - 1)
    result = evolve(**given, max_calls=least + 20)
    assert result.calls <= least + 20 and result.rendered != result.seed_rendered
    assert [len(case.repeats) for case in result.test_cases] == [2] * 10


@pytest.mark.parametrize(
    ("changes", "message"), [({"test": None}, "there is no test"), ({"samples": 0}, "at least 1")]
)
def test_samples_that_make_no_sense_are_refused(changes, message):
    with pytest.raises(ConfigError, match=message):
        plan(**options(samples=3) | changes)


def test_samples_are_stored_and_belong_to_the_runs_identity(tmp_path):
    result = evolve(**options(samples=2), run_dir=tmp_path)
    again = evolve(**options(samples=2), run_dir=tmp_path)
    assert (again.test_cases, again.calls) == (result.test_cases, result.calls)
    with pytest.raises(ConfigError, match="samples changed from 2 to 3"):
        evolve(**options(samples=3), run_dir=tmp_path)


def test_with_three_samples_the_interval_covers_the_true_gain():
    """Tasks differ in how much they gain, so that one task's samples are far from independent."""
    rng, covered, covered_if_independent = random.Random(0), 0, 0
    kinds = [(0.1, 0.9), (0.1, 0.9), (0.9, 0.1), (0.5, 0.5), (0.8, 0.9)]
    true_gain = sum(new - old for old, new in kinds) / len(kinds)

    def rollout(chance):
        return agentdescent.Rollout(TASKS[0], "", float(rng.random() < chance))

    def covers(before, after):
        low, high = paired_interval(before, after)
        return low <= true_gain <= high

    for _ in range(1000):
        tasks = [
            [agentdescent.TestCase(rollout(old), rollout(new)) for _ in range(3)]
            for old, new in rng.choices(kinds, k=30)
        ]
        cases = [agentdescent.TestCase(first.seed, first.final, rest) for first, *rest in tasks]
        covered += covers([c.seed_reward for c in cases], [c.final_reward for c in cases])
        each = [sample for samples in tasks for sample in samples]
        covered_if_independent += covers(
            [c.seed.reward for c in each], [c.final.reward for c in each]
        )
    assert covered >= 930 > covered_if_independent
