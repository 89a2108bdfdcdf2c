"""Calls that do not say what they cost are still charged."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest

from agentdescent import (
    BackendError,
    TransientError,
    Usage,
    evaluate,
    evolve,
    open_run,
    paid_request,
    report_usage,
)
from support import quiz
from support.quiz import Counted, options, questions


class Client:
    """A metered model whose requests reserve $0.01, and whose `send` is the test's."""

    metered = True

    def __init__(self, send):
        self.send = Counted(send)

    def __call__(self, rendered, task):
        at_most = Usage(0, 80, 20, 0.01)
        return paid_request(lambda: self.send(task), request=task.id, at_most=at_most)


def billed(cost):
    def solve(rendered, task):
        report_usage(6, 4, cost)
        return quiz.solve(rendered, task)

    return solve


@pytest.mark.parametrize("budget", [{"max_cost": 1}, {"max_tokens": 1000}])
def test_a_solver_that_raises_before_it_reports_cannot_pass_the_budget(budget, asynchronous):
    def run(rendered, task):
        return 1 / 0 if "Mind" in rendered else billed(0.01)(rendered, task)

    def propose(rendered, task, *_):
        report_usage(cost=0.0)
        return f"Mind {task.id}."

    counted = Counted(run)
    result = evolve(**options(run=counted, propose=propose, asynchronous=asynchronous), **budget)
    solver = result.usage["solver"]
    assert 50 < len(counted.calls) <= 100 and result.total.estimated
    assert (solver.cost, solver.tokens) == (pytest.approx(solver.calls / 100), 10 * solver.calls)


def test_calls_before_the_first_report_are_charged_the_mean_of_those_that_report():
    def run(rendered, task):
        number = int(task.id[-1])
        return 1 / 0 if number < 4 else billed(0.01 * (number - 3))(rendered, task)

    usage = evaluate(questions(7), quiz.reward, run=run, max_concurrency=1).usage["solver"]
    assert usage == Usage(7, 42, 28, pytest.approx(0.14), estimated=True)


def test_calls_before_the_first_report_count_against_the_budget_once_it_comes():
    run = Counted(billed(0.1), before=lambda count: 1 / (count > 4))
    evaluate(questions(20), quiz.reward, run=run, max_cost=0.75)
    assert len(run.calls) == 7


def test_a_role_that_never_reported_has_an_unknown_cost_and_no_estimate():
    with pytest.raises(BackendError) as stop:
        evolve(**options(run=lambda *_: 1 / 0))
    assert stop.value.result.total == Usage(12, cost=None)


def test_a_request_of_unknown_outcome_is_charged_its_reservation():
    def send(task):
        raise TransientError("timed out", retry_after=0)

    client = Client(send)
    given = options(run=client, max_cost=0.05, retries=50, outage_wait=0, max_concurrency=1)
    result = evolve(**given)
    assert len(client.send.calls) == 5
    assert result.total == Usage(5, 500, 0, pytest.approx(0.05), estimated=True)


class Overloaded(Exception):
    def __init__(self, status_code):
        self.status_code = status_code


@pytest.mark.parametrize(
    ("error", "reports", "charged"),
    [
        (TransientError("429", 0, rate_limited=True), False, False),
        (TransientError("503", 0), True, False),
        (Overloaded(503), False, False),
        (Overloaded(504), False, True),
        (ConnectionResetError(), False, True),
    ],
)
def test_only_a_failure_that_may_have_been_served_is_charged(error, reports, charged):
    def send(task):
        if len(client.send.calls) > 1:
            report_usage(1, 1, 0.001)
            return "right"
        if reports:
            report_usage(cost=0.0)
        raise error

    client = Client(send)
    usage = evaluate(questions(1), quiz.reward, run=client, max_cost=1).usage["solver"]
    assert (usage.cost, usage.estimated) == (pytest.approx(0.001 + 0.01 * charged), charged)


def test_a_call_that_reports_after_its_timeout_is_billed_once_and_exactly():
    late, reported = threading.Event(), threading.Event()

    def run(rendered, task):
        if len(counted.calls) == 2:
            late.wait()
            report_usage(cost=0.5)
            reported.set()
            return "right"
        if len(counted.calls) == 3:
            late.set()
            reported.wait()
        report_usage(cost=0.1)
        return "right"

    counted = Counted(run)
    scored = evaluate(
        questions(2), quiz.reward, run=counted, timeout=1, max_concurrency=1, max_cost=9
    )
    assert scored.usage["solver"] == Usage(3, cost=pytest.approx(0.7))


def test_what_a_killed_process_had_in_flight_stays_on_the_bill(tmp_path):
    script = """
import os, sys
from agentdescent import evolve, report_usage
from support import quiz
def run(rendered, task):
    if task.id == "held-out-3" and sys.argv[2] == "die":
        os._exit(0)
    report_usage(cost=0.01)
    return "right"
evolve(**quiz.options(run=run, rounds=0, max_cost=1, max_concurrency=1, run_dir=sys.argv[1]))
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    for fate in ("die", "live"):
        subprocess.run([sys.executable, "-c", script, tmp_path, fate], env=environment, check=True)
    assert open_run(tmp_path).result.total == Usage(13, cost=pytest.approx(0.13), estimated=True)


def test_requests_from_a_solvers_own_threads_are_each_counted_and_held_to_the_budget():
    sent = []

    def ask(number):
        def send():
            sent.append(number)
            report_usage(number, 0, 0.0)
            return "right"

        return paid_request(send, request=number, at_most=Usage())

    def run(rendered, task):
        with ThreadPoolExecutor(5) as pool:
            asked = [pool.submit(copy_context().run, ask, n) for n in range(1, 6)]
        return asked[0].result()

    scored = evaluate(questions(20), quiz.reward, run=run, max_calls=42, max_concurrency=1)
    assert scored.calls == len(sent) == 42 and len(scored.rollouts) == 8
    assert scored.usage["solver"].tokens == sum(sent)
    assert {rollout.usage for rollout in scored.rollouts} == {Usage(5, 15, 0, 0.0)}


def test_several_reports_from_one_call_add_up():
    def run(rendered, task):
        report_usage(1, 2, 0.25)
        report_usage(10, 20, 0.5)
        return "right"

    assert evaluate(questions(1), quiz.reward, run=run).usage["solver"] == Usage(1, 11, 22, 0.75)
