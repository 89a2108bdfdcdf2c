"""No budget is passed, and none is wasted."""

import re
import threading
import time
from collections import Counter

import pytest

from agentdescent import ConfigError, TransientError, call_model, evolve, report_usage
from benchmarks.ours import arguments, run_ours
from benchmarks.world import World
from support import quiz
from support.quiz import Counted, options, questions


@pytest.mark.parametrize("slots", [1, 16, 200])
@pytest.mark.parametrize("budget", [215, 300, 777])
def test_max_calls_holds_at_any_concurrency(budget, slots, asynchronous):
    world = World()
    result = run_ours(world, budget, max_concurrency=slots, asynchronous=asynchronous)
    assert world.calls == result.calls <= budget
    assert result.stop_reason == "max_calls"


def test_retries_count_against_max_calls(asynchronous):
    def flake(count):
        if count % 3 == 0:
            raise TransientError("busy", retry_after=0)

    run, propose = Counted(quiz.solve, flake), Counted(quiz.propose)
    result = evolve(**options(run=run, propose=propose, max_calls=50, asynchronous=asynchronous))
    assert len(run.calls) + len(propose.calls) == result.calls <= 50


def test_the_test_is_paid_from_within_the_budget(asynchronous):
    world = World()
    given = arguments(world)
    given["test"], given["tasks"] = given["tasks"][:60], given["tasks"][60:]
    result = evolve(**given, max_calls=800, asynchronous=asynchronous)
    assert result.test.n == 60
    assert world.calls <= 800


def test_a_gate_that_cannot_finish_never_starts():
    for budget in range(40, 64):
        run = Counted(quiz.solve)
        evolve(**options(run=run, max_calls=budget, n_workers=1))
        gates = Counter(text for text, task in run.calls if task.id.startswith("held-out"))
        assert set(gates.values()) == {12}


def test_a_starved_budget_is_refused_with_the_least_that_works(asynchronous):
    run = Counted(quiz.solve)
    given = options(run=run, held_out=questions(20, "held-out"), asynchronous=asynchronous)
    with pytest.raises(ConfigError, match="least budget") as refusal:
        evolve(**given, max_calls=25)
    assert not run.calls
    least = int(re.findall(r"\d+", str(refusal.value))[-1])
    assert evolve(**given, max_calls=least).outcomes()["committed"] == 1


@pytest.mark.parametrize(("budget", "limit"), [("max_tokens", 4000), ("max_cost", 4.0)])
def test_token_and_cost_budgets_hold(budget, limit, asynchronous):
    def billed(function):
        def call(*arguments):
            report_usage(7, 3, cost=0.01)
            return function(*arguments)

        return call

    world = World()
    given = arguments(world)
    given |= {name: billed(given[name]) for name in ("run", "propose_batch")}
    result = evolve(**given, **{budget: limit}, max_concurrency=64, asynchronous=asynchronous)
    assert result.stop_reason == budget
    assert 250 < world.calls <= 400
    assert result.total.tokens == 10 * world.calls
    assert result.total.cost == pytest.approx(world.calls / 100)


def test_a_token_budget_that_cannot_count_is_refused_after_one_call():
    run = Counted(quiz.solve)
    with pytest.raises(ConfigError, match="report no usage"):
        evolve(**options(run=run, max_tokens=1000))
    assert len(run.calls) == 1


def test_a_failed_call_is_billed_and_an_unknown_price_is_not_zero():
    def run(rendered, task):
        failing = next(attempts) == 0
        report_usage(5 if failing else 10)
        if failing:
            raise TransientError("busy", retry_after=0)
        return "wrong"

    def reflector(prompt):
        report_usage(60, 40, cost=0.5)
        return "Mind it."

    attempts = iter(range(1000))
    result = evolve(**options(run=run, propose=None, reflector=reflector, rounds=1, n_workers=1))
    solver = result.usage["solver"]
    assert result.total.tokens == 5 + 10 * (solver.calls - 1) + 100
    assert (solver.cost, result.usage["reflector"].cost, result.total.cost) == (None, 0.5, None)


def test_a_judge_is_paid_for_and_held_to_the_budget():
    judge, run = Counted(lambda answer: answer), Counted(quiz.solve)

    def reward(task, output):
        return call_model(judge, output) == "right"

    result = evolve(**options(run=run, reward=reward, max_calls=70))
    assert result.usage["judge"].calls == len(judge.calls) == len(run.calls)
    assert result.calls <= 70


def test_max_seconds_ends_a_run_whose_calls_hang(asynchronous):
    release = threading.Event()
    run = Counted(quiz.solve, lambda count: count > 12 and release.wait())
    result = evolve(**options(run=run, max_seconds=0.5, asynchronous=asynchronous))
    release.set()
    assert (result.stop_reason, result.state) == ("max_seconds", {})


def test_max_concurrency_caps_every_call_together(asynchronous):
    either = Counted(lambda function, *rest: function(*rest), lambda _: time.sleep(0.002))
    evolve(
        **options(
            run=lambda *given: either(quiz.solve, *given),
            propose=lambda *given: either(quiz.propose, *given),
            max_concurrency=3,
            n_workers=8,
            asynchronous=asynchronous,
        )
    )
    assert 2 <= either.most_at_once <= 3
